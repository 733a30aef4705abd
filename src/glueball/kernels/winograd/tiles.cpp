#include "glueball/kernels/winograd/tiles.h"

#include "glueball/base/parallel.h"
#include "glueball/kernels/gemm/rearrange.h"

namespace glueball::kernels::winograd {

Operand Operand::input(const gemm::Convolution& sizes, const gemm::Strided<const float>& array) {
  Operand operand(
      array, {sizes.batch, sizes.input_channels, sizes.windows[0].input, sizes.windows[1].input});
  operand.images_.top = sizes.windows[0].padding;
  operand.images_.left = sizes.windows[1].padding;
  return operand;
}

Operand Operand::output(const gemm::Convolution& sizes, const gemm::Strided<const float>& array) {
  return {array,
          {sizes.batch, sizes.output_channels, sizes.windows[0].output, sizes.windows[1].output}};
}

Operand::Operand(const gemm::Strided<const float>& array,
                 const std::array<std::int64_t, 4>& shape) {
  const auto [batch, channels, height, width] = shape;
  const Dims& strides = array.strides;
  if (strides[1] == 1) {
    images_ = {array.data, height, width, strides[0], strides[2], strides[3]};
    return;
  }
  copy_ = Buffer(batch * channels * height * width * sizeof(float));
  images_ = Images<const float>::dense(copy_.data<float>(), height, width, channels);
  const gemm::CopyAxes axes = {{channels, strides[1], 1},
                               {height, strides[2], images_.line_stride},
                               {width, strides[3], images_.pixel_stride}};
  parallel_for(batch, [&](std::int64_t sample) {
    gemm::rearrange(array.data + sample * strides[0],
                    copy_.data<float>() + sample * images_.sample_stride, axes);
  });
}

}  // namespace glueball::kernels::winograd
