#include <cmath>

#include "glueball/ops/boxes.h"
#include "glueball/ops/regions.h"
#include "glueball/ops/warping.h"
#include "ops/cases.h"

namespace glueball::testing {
namespace {

using Box = std::array<double, 4>;

Box box_at(const Reference& boxes, std::int64_t set, std::int64_t i) {
  return {boxes.at({set, i, 0}), boxes.at({set, i, 1}), boxes.at({set, i, 2}),
          boxes.at({set, i, 3})};
}

double iou(const Box& a, const Box& b) {
  const double width = std::min(a[2], b[2]) - std::max(a[0], b[0]);
  const double height = std::min(a[3], b[3]) - std::max(a[1], b[1]);
  if (width <= 0 || height <= 0) {
    return 0;
  }
  return width * height /
         ((a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - width * height);
}

// Takes the best box that is left and strikes out those near it, `count` times for each set.
Reference by_striking_out(const Reference& boxes, Reference scores, const Reference& classes,
                          std::int64_t count) {
  const std::int64_t n = scores.dims[1];
  return Reference::generate({scores.dims[0], count}, [&](const Dims& at) {
    const auto first = scores.values.begin() + at[0] * n;
    const std::int64_t best = std::max_element(first, first + n) - first;
    if (first[best] <= -1) {
      return -1.0;
    }
    for (std::int64_t i = 0; i < n; ++i) {
      if (i == best || (classes.at({i}) == classes.at({best}) &&
                        iou(box_at(boxes, at[0], best), box_at(boxes, at[0], i)) > 0.05)) {
        first[i] = -9;
      }
    }
    return static_cast<double>(best);
  });
}

// The partners of the rows, or else of the columns, in two matrices of 4 by 5.
Reference by_best_pair(const Reference& scores, bool of_rows) {
  Reference rows = {{2, 4}, std::vector(8, -1.0)};
  Reference columns = {{2, 5}, std::vector(10, -1.0)};
  for_each_index({2, 3}, [&](const Dims& turn) {
    Dims best;
    for_each_index({4, 5}, [&](const Dims& at) {
      const Dims cell = {turn[0], at[0], at[1]};
      if (rows.at({turn[0], at[0]}) < 0 && columns.at({turn[0], at[1]}) < 0 &&
          scores.at(cell) > (best.empty() ? 0.5 : scores.at(best))) {
        best = cell;
      }
    });
    if (!best.empty()) {
      rows.at({turn[0], best[1]}) = static_cast<double>(best[2]);
      columns.at({turn[0], best[2]}) = static_cast<double>(best[1]);
    }
  });
  return of_rows ? rows : columns;
}

// Bilinear interpolation as a sum of tents over the whole image, and so with zeros outside.
double tents(const Reference& x, std::int64_t image, std::int64_t channel, double v, double u) {
  const auto tent = [](double place, std::int64_t pixel) {
    return std::max(0.0, 1 - std::abs(place - static_cast<double>(pixel)));
  };
  double total = 0;
  for_each_index({x.dims[2], x.dims[3]}, [&](const Dims& at) {
    total += x.at({image, channel, at[0], at[1]}) * tent(v, at[0]) * tent(u, at[1]);
  });
  return total;
}

// In half pixels of an image of 5 by 6: within it, tiny, far over its edges, and padding.
const std::vector<double> corners = {1, 2, 10, 9, 4, 4, 4.75, 5, -41, -31, 49, 43, 0, 0, 8, 8};
const std::vector<int> images = {1, 0, 1, -1};

double aligned_bin(const Reference& x, const Dims& at, int ratio, bool aligned) {
  const double* box = &corners[4 * at[0]];
  const double width = std::max((box[2] - box[0]) / 2, aligned ? 0.0 : 1.0) / 3;
  const double height = std::max((box[3] - box[1]) / 2, aligned ? 0.0 : 1.0) / 2;
  const double across = ratio > 0 ? ratio : std::ceil(width);
  const double down = ratio > 0 ? ratio : std::ceil(height);
  const double shift = aligned ? 0.5 : 0;
  double total = 0;
  for_each_index({std::lround(down), std::lround(across)}, [&](const Dims& sample) {
    const double v = box[1] / 2 - shift + height * (at[2] + (sample[0] + 0.5) / down);
    const double u = box[0] / 2 - shift + width * (at[3] + (sample[1] + 0.5) / across);
    if (images[at[0]] >= 0 && v >= -1 && v <= 5 && u >= -1 && u <= 6) {
      total += tents(x, images[at[0]], at[1], std::clamp(v, 0.0, 4.0), std::clamp(u, 0.0, 5.0));
    }
  });
  return total / (across * down);
}

Case align_case(std::string name, int ratio, bool aligned) {
  return {std::move(name),
          {{{2, 19, 5, 6}}},
          [=](const Tensors& x) {
            return roi_align(x[0], asarray(corners, {4, 4}), asarray(images),
                             {{2, 3}, 0.5, ratio, aligned});
          },
          [=](const References& x) {
            return Reference::generate({4, 19, 2, 3}, [&](const Dims& at) {
              return aligned_bin(x[0], at, ratio, aligned);
            });
          }};
}

double largest_in_bin(const Reference& x, const Dims& at) {
  const auto touches = [&](std::int64_t pixel, int axis, std::int64_t bin) {
    const double from = std::round(corners[4 * at[0] + axis] / 2);
    const double length = (std::round(corners[4 * at[0] + axis + 2] / 2) - from + 1) / 4;
    return pixel + 1 > from + bin * length && pixel < from + (bin + 1) * length;
  };
  std::optional<double> best;
  for_each_index({5, 6}, [&](const Dims& pixel) {
    if (images[at[0]] >= 0 && touches(pixel[0], 1, at[2]) && touches(pixel[1], 0, at[3])) {
      best = std::max(best.value_or(-9), x.at({images[at[0]], at[1], pixel[0], pixel[1]}));
    }
  });
  return best.value_or(0);
}

double pixel_for(double coordinate, double size, const GridSampleOptions& options) {
  while (options.padding == GridPadding::reflection && std::abs(coordinate) > 1) {
    coordinate = std::copysign(2, coordinate) - coordinate;
  }
  const double margin = options.align_corners ? 0 : 0.5;
  double pixel = std::lerp(-margin, size - 1 + margin, (coordinate + 1) / 2);
  pixel = options.padding == GridPadding::zeros ? pixel : std::clamp(pixel, 0.0, size - 1);
  return options.mode == Interpolation::nearest ? std::nearbyint(pixel) : pixel;
}

Case grid_case(std::string name, GridSampleOptions options, double reach) {
  return {std::move(name),
          {{{2, 3, 3, 4}}, {{2, 3, 5, 2}, -reach, reach}},
          [=](const Tensors& x) { return grid_sample(x[0], x[1], options); },
          [=](const References& x) {
            return Reference::generate({2, 3, 3, 5}, [&](const Dims& at) {
              return tents(x[0], at[0], at[1],
                           pixel_for(x[1].at({at[0], at[2], at[3], 1}), 3, options),
                           pixel_for(x[1].at({at[0], at[2], at[3], 0}), 4, options));
            });
          }};
}

// Two groups of three channels for the weights, and three groups of two for the offsets.
double deformed_output(const References& x, const Dims& at) {
  double total = 0;
  for_each_index({3, 2, 3}, [&](const Dims& in) {
    const std::int64_t channel = at[1] / 2 * 3 + in[0];
    const std::int64_t tap = channel / 2 * 6 + in[1] * 3 + in[2];
    const double v = at[2] * 2 - 1 + in[1] * 2 + x[2].at({at[0], 2 * tap, at[2], at[3]});
    const double u = at[3] + in[2] + x[2].at({at[0], 2 * tap + 1, at[2], at[3]});
    total += tents(x[0], at[0], channel, v, u) * x[1].at({at[1], in[0], in[1], in[2]}) *
             x[3].at({at[0], tap, at[2], at[3]});
  });
  return total;
}

const Rows rows = {
    {"box_iou",
     {{{2, 30, 4}}, {{1, 20, 4}}},
     [](const Tensors& x) { return box_iou(x[0], x[1]); },
     [](const References& x) {
       return Reference::generate({2, 30, 20}, [&](const Dims& at) {
         return iou(box_at(x[0], at[0], at[1]), box_at(x[1], 0, at[2]));
       });
     }},
    {"non_max_suppression",
     {{{3, 150, 4}}, {{3, 150}}, {{150}, 0, 2, DType::int32}},
     [](const Tensors& x) {
       return non_max_suppression(
           x[0], x[1],
           {.iou_threshold = 0.05, .score_threshold = -1, .classes = x[2], .count = 130});
     },
     [](const References& x) { return by_striking_out(x[0], x[1], x[2], 130); },
     DType::int64},
    {"greedy_match_of_rows",
     {{{2, 4, 5}}},
     [](const Tensors& x) { return greedy_match(x[0], {.threshold = 0.5, .limit = 3}).of_rows; },
     [](const References& x) { return by_best_pair(x[0], true); },
     DType::int64},
    {"greedy_match_of_columns",
     {{{2, 4, 5}}},
     [](const Tensors& x) { return greedy_match(x[0], {.threshold = 0.5, .limit = 3}).of_columns; },
     [](const References& x) { return by_best_pair(x[0], false); },
     DType::int64},
    align_case("roi_align", 0, true),
    align_case("roi_align_unaligned_with_a_ratio", 3, false),
    {"roi_max_pool",
     {{{2, 3, 5, 6}}},
     [](const Tensors& x) {
       return roi_max_pool(x[0], asarray(corners, {4, 4}), asarray(images), {4}, 0.5);
     },
     [](const References& x) {
       return Reference::generate({4, 3, 4, 4},
                                  [&](const Dims& at) { return largest_in_bin(x[0], at); });
     }},
    grid_case("grid_sample", {}, 1.5),
    grid_case("grid_sample_nearest", {.mode = Interpolation::nearest}, 1.5),
    grid_case("grid_sample_border", {.padding = GridPadding::border, .align_corners = true}, 1.5),
    grid_case("grid_sample_reflection", {.padding = GridPadding::reflection}, 4),
    {"deformable_convolution",
     {{{2, 6, 4, 5}, -1, 1}, {{4, 3, 2, 3}, -1, 1}, {{2, 36, 2, 4}}, {{2, 18, 2, 4}, 0, 1}},
     [](const Tensors& x) {
       return deformable_convolution(
           x[0], x[1], x[2], x[3],
           {.stride = {2, 1}, .padding = {1, 0, 0, 1}, .dilation = {2, 1}, .groups = 2});
     },
     [](const References& x) {
       return Reference::generate({2, 4, 2, 4},
                                  [&](const Dims& at) { return deformed_output(x, at); });
     }},
};

}  // namespace
}  // namespace glueball::testing
