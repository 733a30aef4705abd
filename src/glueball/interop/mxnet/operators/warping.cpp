#include "glueball/ops/warping.h"

#include "glueball/base/fail.h"
#include "glueball/interop/mxnet/operators/families.h"
#include "glueball/interop/mxnet/operators/vision.h"
#include "glueball/ops/deformed_taps.h"
#include "glueball/ops/indexing.h"
#include "glueball/ops/joining.h"
#include "glueball/ops/matmul.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/padding.h"
#include "glueball/ops/pooling.h"
#include "glueball/ops/precision.h"
#include "glueball/ops/rearranging.h"
#include "glueball/ops/reduction.h"
#include "glueball/ops/shape.h"

namespace glueball::mxnet {
namespace {

// MXNet's grids are (batch, 2, height, width), with x and then y from -1 to 1.

Tensor sample(const Tensor& x, const Tensor& grid) {
  return grid_sample(x, moveaxis(grid, {1}, {-1}), {.align_corners = true});
}

// Each of `places`, which have (x, y) on their last axis, from -1 to 1 across a grid.
Tensor normalized(const Tensor& places, Size height, Size width) {
  const Tensor spans = stack({full({}, width - 1), full({}, height - 1)});
  return places * 2 / spans - 1;
}

Tensor affine_grid(std::string_view who, const Tensor& transforms, const Dims& size) {
  expect_shape(who, "loc", transforms, {unknown_size, 6});
  const Tensor matrices = reshape(widen(transforms), {transforms.size(0), 2, 3});
  const Tensor places = astype(grid_places(size[0], size[1]), matrices.dtype());
  const Tensor points =
      pad(flatten(normalized(places, size[0], size[1]), 0, 1), {{0, 0}, {0, 1}}, 1);
  return reshape(matmul(matrices, transpose(points)), {transforms.size(0), 2, size[0], size[1]});
}

void bilinear_sampler(Op& op) {
  op.inputs = {"data", "grid"};
  op.run = [](const Call& x) {
    expect_images("BilinearSampler", x[0]);
    expect_shape("BilinearSampler", "grid", x[1], {unknown_size, 2, unknown_size, unknown_size});
    return sample(x[0], x[1]);
  };
}

void grid_generator(Op& op) {
  if (op.required_choice("transform_type", {"affine", "warp"}) == "affine") {
    op.run = [size = read_pair(op, "target_shape", 1)](const Call& x) {
      return narrow(affine_grid("GridGenerator", x[0], size), x[0].dtype());
    };
    return;
  }
  op.ignore({"target_shape"});
  op.run = [](const Call& x) {
    expect_shape("GridGenerator", "data", x[0], {unknown_size, 2, unknown_size, unknown_size});
    const Size height = x[0].size(2);
    const Size width = x[0].size(3);
    const Tensor places = moveaxis(widen(x[0]), {1}, {-1}) + grid_places(height, width);
    return moveaxis(narrow(normalized(places, height, width), x[0].dtype()), {-1}, {1});
  };
}

void spatial_transformer(Op& op) {
  op.required_choice("transform_type", {"affine"});
  op.required_choice("sampler_type", {"bilinear"});
  op.inputs = {"data", "loc"};
  op.run = [size = read_pair(op, "target_shape", 1)](const Call& x) {
    expect_images("SpatialTransformer", x[0]);
    return sample(x[0], affine_grid("SpatialTransformer", x[1], size));
  };
}

// The first version reads zero as soon as a tap leaves the image, and the last pixel up to there.
Tensor first_deformable(const Call& x, const ConvolutionOptions& options) {
  Tensors pixels = deformed_taps(x[0], x[2], x[1], options);
  Tensor is_inside = ones({}, DType::boolean);
  for (int axis = 0; axis < 2; ++axis) {
    const Size size = x[0].size(2 + axis);
    is_inside = is_inside & (pixels[axis] >= 0) & (pixels[axis] < size);
    pixels[axis] = where(pixels[axis] >= size - 1, size - 1, pixels[axis]);
  }
  return convolve_at(x[0], x[2], pixels, is_inside, options.groups);
}

void deformable(Op& op, bool modulated) {
  const Dims kernel = read_pair(op, "kernel", 1);
  const std::int64_t filters = read_small(op, "num_filter", 1);
  const std::int64_t moves = 2 * product(kernel) * read_small(op, "num_deformable_group", 1, 1);
  const ConvolutionOptions options = {.stride = read_pair(op, "stride", 1, 1),
                                      .padding = read_pair(op, "pad", 0, 0),
                                      .dilation = read_pair(op, "dilate", 1, 1),
                                      .groups = read_small(op, "num_group", 1, 1)};
  op.choice("layout", {"NCHW", "None"});
  op.ignore({"im2col_step"});
  op.inputs = {"data", "offset"};
  if (modulated) {
    op.inputs.emplace_back("mask");
  }
  const int weight = static_cast<int>(op.inputs.size());
  op.inputs.push_back(weight_input("weight"));
  if (!op.flag("no_bias", false)) {
    op.inputs.push_back(filled_input("bias", 0));
  }
  op.shapes = [=](ShapeInference& shapes) {
    const std::optional<Dims> data = shapes.get(operand(0));
    const bool known = data && data->size() == 4 && (*data)[1] != unknown_size;
    shapes.require(operand(weight), {filters, known ? (*data)[1] / options.groups : unknown_size,
                                     kernel[0], kernel[1]});
    shapes.require(operand(weight + 1), {filters});
  };
  op.run = [=, who = op.name](const Call& x) {
    expect_images(who, x[0]);
    expect_shape(who, "offset", x[1], {unknown_size, moves, unknown_size, unknown_size});
    const Tensor y = modulated ? deformable_convolution(x[0], x[weight], x[1], x[2], options)
                               : first_deformable(x, options);
    const Tensor& bias = x[weight + 1];
    return bias.defined() ? y + reshape(bias, {filters, 1, 1}) : y;
  };
}

/// `Correlation`, which has a channel for each displacement of its second input.
struct Correlation {
  std::int64_t window;
  std::int64_t reach;
  std::int64_t stride;
  std::int64_t step;
  std::int64_t padding;
  bool multiplies;

  Tensor operator()(const Call& x) const {
    expect_images("Correlation", x[0]);
    if (!std::ranges::equal(x[0].shape(), x[1].shape()) ||
        min_size(x[0].size(2), x[0].size(3)) + 2 * (padding - reach) < window) {
      fail("Correlation: takes one shape with room for displacements of {}, not {} and {}", reach,
           x[0].shape(), x[1].shape());
    }
    const auto padded = [&](const Tensor& image) {
      return pad(widen(image), {{0, 0}, {0, 0}, {padding, padding}, {padding, padding}});
    };
    const auto moved = [&](const Tensor& image, std::int64_t down, std::int64_t right) {
      return image[{ellipsis, Slice(reach + down, image.size(2) - reach + down),
                    Slice(reach + right, image.size(3) - reach + right)}];
    };
    const Tensor first = moved(padded(x[0]), 0, 0);
    const Tensor second = padded(x[1]);
    const std::int64_t farthest = reach / step * step;
    Tensors channels;
    for (std::int64_t down = -farthest; down <= farthest; down += step) {
      for (std::int64_t right = -farthest; right <= farthest; right += step) {
        const Tensor other = moved(second, down, right);
        channels.push_back(mean(multiplies ? first * other : abs(first - other), 1));
      }
    }
    return narrow(average_pool(stack(channels, 1), {.size = {window}, .stride = {stride}}),
                  x[0].dtype());
  }
};

void correlation(Op& op) {
  // Each displacement is a few calls of operators.
  constexpr std::int64_t most_steps = 64;
  const Correlation settings = {.window = read_small(op, "kernel_size", 1, 1),
                                .reach = read_small(op, "max_displacement", 0, 1),
                                .stride = read_small(op, "stride1", 1, 1),
                                .step = read_small(op, "stride2", 1, 1),
                                .padding = read_small(op, "pad_size", 0, 0),
                                .multiplies = op.flag("is_multiply", true)};
  op.check(settings.window % 2 == 1, "kernel_size", "odd");
  if (settings.reach / settings.step > most_steps) {
    op.refuse("max_displacement");
  }
  op.inputs = {"data1", "data2"};
  op.run = settings;
}

}  // namespace

Rows warping_rows() {
  return {{"BilinearSampler", bilinear_sampler},
          {"GridGenerator", grid_generator},
          {"SpatialTransformer", spatial_transformer},
          {"Correlation", correlation},
          {"_contrib_DeformableConvolution _npx_deformable_convolution",
           [](Op& op) { deformable(op, false); }},
          {"_contrib_ModulatedDeformableConvolution _npx_modulated_deformable_convolution",
           [](Op& op) { deformable(op, true); }}};
}

}  // namespace glueball::mxnet
