#include "glueball/io/float_column.h"

#include <charconv>
#include <cmath>
#include <limits>

#include "glueball/base/fail.h"
#include "glueball/ops/dtypes.h"

namespace glueball::io {
namespace {

// The value of the format that is nearest to `x`, overflow aside.
double round_to(const FloatInfo& format, double x) {
  const int exponent = std::ilogb(std::max(std::abs(x), format.smallest_normal));
  const double spacing = std::ldexp(format.eps, exponent);
  return std::nearbyint(x / spacing) * spacing;
}

/// The parts of a number in decimal.
struct Decimal {
  std::string whole;
  std::string fraction;
  int exponent = 0;
};

Decimal to_decimal(double x, bool scientific, int places) {
  const std::string text =
      scientific ? fmt::format("{:#.{}e}", x, places) : fmt::format("{:#.{}f}", x, places);
  const std::size_t point = text.find('.');
  return {.whole = text.substr(0, point),
          .fraction = text.substr(point + 1, places),
          .exponent = scientific ? std::stoi(text.substr(text.find('e') + 1)) : 0};
}

// `x` with the fewest places that read back as `x`, or else rounded to `precision` places.
Decimal shortest(double x, const FloatInfo& format, bool scientific, int precision) {
  for (int places = 0;; ++places) {
    Decimal decimal = to_decimal(x, scientific, places);
    const std::string text =
        fmt::format("{}.{}e{}", decimal.whole, decimal.fraction, decimal.exponent);
    double read = 0;
    std::from_chars(text.data(), text.data() + text.size(), read);
    if (places == precision || round_to(format, read) == x) {
      decimal.fraction.erase(decimal.fraction.find_last_not_of('0') + 1);
      return decimal;
    }
  }
}

// NumPy's rule: the magnitudes are large, small or far apart.
bool needs_exponents(const std::vector<double>& values, const FloatInfo& format) {
  double least = std::numeric_limits<double>::infinity();
  double greatest = 0;
  for (const double x : values) {
    if (std::isfinite(x) && x != 0) {
      least = std::min(least, std::abs(x));
      greatest = std::max(greatest, std::abs(x));
    }
  }
  return greatest >= 1e8 || least < round_to(format, 1e-4) ||
         round_to(format, greatest / least) > 1e3;
}

}  // namespace

std::vector<std::string> float_column(const std::vector<double>& values, DType dtype,
                                      int precision) {
  const FloatInfo format = finfo(dtype);
  const bool scientific = needs_exponents(values, format);
  std::vector<Decimal> decimals;
  int places = 0;
  int exponent_width = 3;
  for (const double x : values) {
    decimals.push_back(std::isfinite(x) ? shortest(x, format, scientific, precision) : Decimal());
    places = std::max(places, static_cast<int>(decimals.back().fraction.size()));
    exponent_width = std::abs(decimals.back().exponent) >= 100 ? 4 : exponent_width;
  }
  std::vector<std::string> texts;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!std::isfinite(values[i])) {
      texts.push_back(std::isnan(values[i]) ? "nan" : fmt::format("{}", values[i]));
    } else if (scientific) {
      const Decimal x = to_decimal(values[i], true, places);
      texts.push_back(
          fmt::format("{}.{}e{:+0{}}", x.whole, x.fraction, x.exponent, exponent_width));
    } else {
      texts.push_back(fmt::format("{}.{:<{}}", decimals[i].whole, decimals[i].fraction, places));
    }
  }
  return texts;
}

}  // namespace glueball::io
