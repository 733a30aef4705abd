#include "glueball/ops/sample_norms.h"

#include <cmath>
#include <map>

#include "ops/cases.h"

namespace glueball::testing {
namespace {

constexpr double epsilon = 0.01;

/// A norm, by plain loops.
struct Norm {
  /// The same number for the elements that share their statistics, and for no others.
  std::int64_t (*group_of)(const Dims&);
  /// Where in gamma and beta an element's values are.
  Dims (*place_of)(const Dims&);
  bool center = true;

  Reference operator()(const References& x) const {
    std::map<std::int64_t, std::vector<double>> groups;
    for_each_index(x[0].dims, [&](const Dims& i) { groups[group_of(i)].push_back(x[0].at(i)); });
    return Reference::generate(x[0].dims, [&](const Dims& i) {
      const std::vector<double>& group = groups[group_of(i)];
      const auto count = static_cast<double>(group.size());
      double mean = 0;
      double variance = 0;
      for (const double value : group) {
        mean += center ? value / count : 0;
      }
      for (const double value : group) {
        variance += (value - mean) * (value - mean) / count;
      }
      const double standard = (x[0].at(i) - mean) / std::sqrt(variance + epsilon);
      const double scaled = x.size() > 1 ? standard * x[1].at(place_of(i)) : standard;
      return x.size() > 2 ? scaled + x[2].at(place_of(i)) : scaled;
    });
  }
};

std::int64_t first_axis(const Dims& i) { return i[0]; }
std::int64_t first_two_axes(const Dims& i) { return 100 * i[0] + i[1]; }
Dims channel(const Dims& i) { return {i[1]}; }
Dims trailing(const Dims& i) { return i; }

const Rows rows = {
    {"layer_norm",
     {{{2, 3, 19}}, {{19}}, {{19}}},
     [](const Tensors& x) { return layer_norm(x[0], x[1], x[2], {.epsilon = epsilon}); },
     Norm{first_two_axes, trailing}},
    {"layer_norm_of_long_rows_in_several_patches",
     {{{33, 530}}, {{530}}, {{530}}},
     [](const Tensors& x) { return layer_norm(x[0], x[1], x[2], {.epsilon = epsilon}); },
     Norm{first_axis, trailing}},
    {"layer_norm_without_gamma_and_beta",
     {{{4, 7}}},
     [](const Tensors& x) { return layer_norm(x[0], {}, {}, {.epsilon = epsilon}); },
     Norm{first_axis, trailing}},
    {"layer_norm_over_scattered_axes",
     {{{3, 2, 5}}, {{5, 3}}, {{5, 3}}},
     [](const Tensors& x) { return layer_norm(x[0], x[1], x[2], {{-1, 0}, epsilon}); },
     Norm{[](const Dims& i) { return i[1]; }, [](const Dims& i) { return Dims{i[2], i[0]}; }}},
    {"rms_norm",
     {{{2, 3, 4}}, {{3, 4}}},
     [](const Tensors& x) { return rms_norm(x[0], x[1], {{1, 2}, epsilon}); },
     Norm{first_axis, trailing, false}},
    {"group_norm",
     {{{2, 6, 3, 2}}, {{6}}, {{6}}},
     [](const Tensors& x) { return group_norm(x[0], 2, x[1], x[2], epsilon); },
     Norm{[](const Dims& i) { return 100 * i[0] + i[1] / 3; }, channel}},
    {"instance_norm",
     {{{2, 3, 4, 2}}, {{3}}, {{3}}},
     [](const Tensors& x) { return instance_norm(x[0], x[1], x[2], epsilon); },
     Norm{first_two_axes, channel}},
};

}  // namespace
}  // namespace glueball::testing
