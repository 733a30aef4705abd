#include "glueball/ops/regions.h"

#include "glueball/base/checks.h"
#include "glueball/kernels/detection/regions.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/gather.h"
#include "glueball/ops/indexing.h"
#include "glueball/ops/rearranging.h"
#include "glueball/ops/registry.h"
#include "glueball/ops/selection.h"
#include "glueball/ops/shape.h"

namespace glueball {
namespace {

// Far beyond any use, it bounds the time that a file can ask for.
constexpr std::int64_t largest_sampling_ratio = 1024;

/// What the operators over regions share. Their inputs are values, boxes and images.
struct OverRegions {
  static constexpr int inputs = 3;
  Dims output_size;
  double spatial_scale = 1;
  void fields(auto& field) {
    field("output_size", output_size);
    field("spatial_scale", spatial_scale);
  }

  void check_options(std::string_view who) const {
    if (output_size.empty() || output_size.size() > 2 ||
        std::min(output_size[0], output_size.back()) < 1) {
      fail("{}: the output_size must be one or two positive numbers, not {}", who, output_size);
    }
    check_not_negative(who, "the spatial_scale", spatial_scale);
  }

  /// Checks the inputs for images of the shape `x`, and returns the shape of the bins.
  Dims prepare(Call& call, const Dims& x) const {
    const std::string_view who = call.name();
    const Layout& values = call.input(0);
    const Layout& boxes = call.input(1);
    const Dims& images = call.input(2).dims;
    check_options(who);
    if (x.size() != 4 || x[2] < 1 || x[3] < 1) {
      fail("{}: takes (batch, channels, height, width) with some pixels, not the shape {}", who, x);
    }
    if (images.size() != 1 || boxes.dims != Dims{images[0], 4}) {
      fail("{}: takes boxes of (n, 4) and images of (n,), not {} and {}", who, boxes.dims, images);
    }
    if (!is_floating(values.dtype) || !is_floating(boxes.dtype)) {
      fail<TypeError>("{}: takes float values and boxes, not {} and {}; cast them with astype", who,
                      values.dtype, boxes.dtype);
    }
    selection::require_indices(call, 2, {.low = -1, .size = x[0], .axis = 0});
    call.require(0, Layout::dense(values.dtype, values.dims, Order::channels_last));
    call.require(1, Layout::dense(std::max(values.dtype, DType::float32), boxes.dims));
    call.require(2, Layout::dense(DType::int64, images));
    return {images[0], x[1], output_size[0], output_size.back()};
  }

  void infer(Call& call) const {
    call.output(call.input(0).dtype, prepare(call, call.input(0).dims), Order::channels_last);
  }

  kernels::Regions describe(const KernelArguments& a, const Array& x) const {
    return {.dtype = x.dtype(),
            .batch = x.dims()[0],
            .channels = x.dims()[1],
            .height = x.dims()[2],
            .width = x.dims()[3],
            .count = a.inputs[2].dims()[0],
            .rows = output_size[0],
            .columns = output_size.back(),
            .corners = a.inputs[1].bytes,
            .images = a.inputs[2].data<const std::int64_t>(),
            .scale = spatial_scale};
  }
};

/// A linear map and its transpose, which are each other's gradients.
struct Sampled : OverRegions {
  kernels::BinSampling sampling = {.ratio = 0, .aligned = true};
  void fields(auto& field) {
    OverRegions::fields(field);
    field("sampling_ratio", sampling.ratio);
    field("aligned", sampling.aligned);
  }
  void check_ratio(std::string_view who) const {
    if (sampling.ratio < 0 || sampling.ratio > largest_sampling_ratio) {
      fail("{}: the sampling_ratio must be from 0 to {}, but is {}", who, largest_sampling_ratio,
           sampling.ratio);
    }
  }
  static Saves saves(int /*input*/) { return Saves::input(1) | Saves::input(2); }
};

struct Align : Sampled {
  static constexpr auto name = "roi_align";
  void infer(Call& call) const {
    check_ratio(name);
    OverRegions::infer(call);
  }
  void run(const KernelArguments& a) const {
    kernels::align_regions(describe(a, a.inputs[0]), sampling, a.inputs[0].bytes,
                           a.outputs[0].bytes);
  }
  Tensor gradient(const Backward& b, int i) const;
};

struct Spread : Sampled {
  static constexpr auto name = "roi_align_scatter";
  Shape shape;
  void fields(auto& field) {
    Sampled::fields(field);
    field("shape", shape);
  }
  void infer(Call& call) const {
    check_ratio(name);
    if (const Dims bins = prepare(call, shape.dims()); call.input(0).dims != bins) {
      fail("{}: the values have the shape {} instead of {}", name, call.input(0).dims, bins);
    }
    call.output(call.input(0).dtype, shape.dims(), Order::channels_last);
  }
  void run(const KernelArguments& a) const {
    kernels::spread_regions(describe(a, a.outputs[0]), sampling, a.inputs[0].bytes,
                            a.outputs[0].bytes);
  }
  Tensor gradient(const Backward& b, int i) const {
    return i == 0 ? engine::apply(Align{*this}, b.grad(), b.input(1), b.input(2)) : Tensor();
  }
};

Tensor Align::gradient(const Backward& b, int i) const {
  return i == 0 ? engine::apply(Spread{*this, b.input_layout(0).dims}, b.grad(), b.input(1),
                                b.input(2))
                : Tensor();
}

/// The position of each bin's maximum among the channels-last elements of input 0, or -1.
struct Winners : OverRegions {
  static constexpr auto name = "roi_max_pool_winners";
  void infer(Call& call) const {
    call.output(DType::int64, prepare(call, call.input(0).dims), Order::channels_last);
  }
  void run(const KernelArguments& a) const {
    kernels::winners_of_regions(describe(a, a.inputs[0]), a.inputs[0].bytes,
                                a.outputs[0].data<std::int64_t>());
  }
};

struct MaxPool : OverRegions {
  static constexpr auto name = "roi_max_pool";
  void run(const KernelArguments& a) const {
    kernels::max_of_regions(describe(a, a.inputs[0]), a.inputs[0].bytes, a.outputs[0].bytes);
  }
  static Saves saves(int /*input*/) { return Saves::all_inputs(); }
  Tensor gradient(const Backward& b, int i) const {
    if (i != 0) {
      return {};
    }
    const Tensor x = b.input(0);
    const Tensor winners = engine::apply(Winners{*this}, x, b.input(1), b.input(2));
    // One more element, the last, takes the gradients of the empty bins.
    const Tensor sums = index_add(zeros({x.size() + 1}, x.dtype()), winners, b.grad());
    return moveaxis(reshape(sums[Slice(0, -1)], {x.size(0), x.size(2), x.size(3), x.size(1)}), {-1},
                    {1});
  }
};

}  // namespace

Tensor roi_align(const Tensor& x, const Tensor& boxes, const Tensor& images,
                 const RoiAlignOptions& options) {
  const Sampled sampled = {{options.output_size, options.spatial_scale},
                           {.ratio = options.sampling_ratio, .aligned = options.aligned}};
  return engine::apply(Align{sampled}, x, boxes, images);
}

Tensor roi_max_pool(const Tensor& x, const Tensor& boxes, const Tensor& images,
                    const Dims& output_size, double spatial_scale) {
  return engine::apply(MaxPool{{output_size, spatial_scale}}, x, boxes, images);
}

engine::OpList regions_ops() { return engine::op_list<Align, Spread, MaxPool, Winners>; }

}  // namespace glueball
