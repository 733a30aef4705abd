#pragma once

namespace glueball::kernels {

/// An angle as `quadrant * pi / 2 + high + low`, give or take whole turns.
struct ReducedAngle {
  int quadrant;
  /// At most pi / 4 in magnitude.
  double high;
  double low;
};

/// Reduces a finite angle of 1 or more, however huge, by the method of Payne and Hanek.
ReducedAngle reduce_huge_angle(double angle);

}  // namespace glueball::kernels
