#include <gmock/gmock.h>

#include "glueball/base/fail.h"
#include "glueball/ops/padding.h"
#include "glueball/ops/registry.h"
#include "glueball/ops/subscripts.h"

// Exported files hold these names and numbers, and rely on these defaults. A new operator or
// attribute is added here. Nothing that is here may ever change or go.

namespace glueball::testing {
namespace {

/// Each operator with its count of inputs, or "n" for any, and its attributes with their defaults.
constexpr std::array stored_operators = {
    "abs/1",
    "acos/1",
    "acosh/1",
    "add/2",
    "add_by_tensors/n kinds=() numbers=()",
    "arange/3",
    "argmax/1 axes=() keepdims=false",
    "argmin/1 axes=() keepdims=false",
    "asin/1",
    "asinh/1",
    "assign/2 kinds=() numbers=()",
    "assign_by_tensors/n kinds=() numbers=()",
    "astype/1 dtype=float32",
    "atan/1",
    "atan2/2",
    "atanh/1",
    "attention/n causal=false",
    "attention_gradient/n causal=false",
    "average_pool/1 size=() stride=() padding=() dilation=() ceil_mode=false "
    "count_include_pad=true output_size=()",
    "average_pool_scatter/1 size=() stride=() padding=() dilation=() ceil_mode=false "
    "count_include_pad=true output_size=() shape=()",
    "bitwise_and/2",
    "bitwise_invert/1",
    "bitwise_left_shift/2",
    "bitwise_or/2",
    "bitwise_right_shift/2",
    "bitwise_xor/2",
    "broadcast_arrays/n",
    "broadcast_to/1 shape=()",
    "ceil/1",
    "channel_moments/1",
    "channel_sums/3",
    "check_ids/1 last=0",
    "check_lengths/1 last=0",
    "clip/3",
    "concat/n axis=0",
    "contiguous/1",
    "convolution/2 stride=() padding=() dilation=() groups=1",
    "convolution_transpose/2 stride=() padding=() dilation=() groups=1 output_padding=()",
    "convolution_weight_gradient/2 stride=() padding=() dilation=() groups=1 shape=() order=()",
    "copysign/2",
    "cos/1",
    "cosh/1",
    "ctc_propagate/4 reverse=false",
    "ctc_states/4 blank=-1",
    "ctc_sum_paths/2",
    "cumulative_prod/1 axis=0",
    "cumulative_sum/1 axis=0",
    "detach/1",
    "divide/2",
    "equal/2",
    "erf/1",
    "erfc/1",
    "exp/1",
    "expand_dims/1 axis=0",
    "expm1/1",
    "flatten/1 first=0 last=-1",
    "floor/1",
    "floor_divide/2",
    "full/1 shape=() dtype=float32",
    "full_like/2",
    "gelu/1",
    "gelu_gradient/2",
    "gelu_tanh/1",
    "gelu_tanh_gradient/2",
    "greedy_match/1 threshold=0 limit=281474976710656",
    "hypot/2",
    "impose_gradient/3 multiplies=false",
    "index/1 kinds=() numbers=()",
    "index_add/3 axis=0",
    "index_by_tensors/n kinds=() numbers=()",
    "isfinite/1",
    "isinf/1",
    "isnan/1",
    "keep_positive/2",
    "less/2",
    "less_equal/2",
    "linear_recurrence/2 axis=0",
    "log/1",
    "log10/1",
    "log1p/1",
    "log2/1",
    "log_softmax/1 axis=-1",
    "logaddexp/2",
    "lstm/n reverse=false",
    "lstm_gradient/n reverse=false",
    "matmul/2",
    "max/1 axes=() keepdims=false allow_empty=false",
    "max_pool/1 size=() stride=() padding=() dilation=() ceil_mode=false count_include_pad=true "
    "output_size=()",
    "max_pool_gather/2 size=() stride=() padding=() dilation=() ceil_mode=false "
    "count_include_pad=true output_size=()",
    "max_pool_scatter/2 size=() stride=() padding=() dilation=() ceil_mode=false "
    "count_include_pad=true output_size=()",
    "maximum/2",
    "mean/1 axes=() keepdims=false correction=0",
    "min/1 axes=() keepdims=false allow_empty=false",
    "minimum/2",
    "multiply/2",
    "multiply_add/3",
    "negative/1",
    "next_random_key/0",
    "nextafter/2",
    "non_max_suppression/3 iou_threshold=0 score_threshold=0 candidates=281474976710656 count=0",
    "nonzero/1",
    "not_equal/2",
    "one_hot/1 classes=0",
    "pad/2 before=() after=() mode=0",
    "permute_dims/1 axes=()",
    "pow/2",
    "prod/1 axes=() keepdims=false",
    "random_integers/1 shape=() low=0 high=1",
    "random_normal/1 shape=() dtype=float32",
    "random_uniform/1 shape=() dtype=float32",
    "random_uniform_like/2",
    "relu/1",
    "remainder/2",
    "repeat/1 size=0",
    "rescale_channels/4",
    "reshape/1 shape=()",
    "roi_align/3 output_size=() spatial_scale=1 sampling_ratio=0 aligned=true",
    "roi_align_scatter/3 output_size=() spatial_scale=1 sampling_ratio=0 aligned=true shape=()",
    "roi_max_pool/3 output_size=() spatial_scale=1",
    "roi_max_pool_winners/3 output_size=() spatial_scale=1",
    "roll/1 shift=0 axis=0",
    "round/1",
    "scatter_add/3 axis=0",
    "searchsorted/2 right=false",
    "sigmoid/1",
    "sign/1",
    "signbit/1",
    "silu/1",
    "sin/1",
    "sinh/1",
    "softmax/1 axis=-1",
    "softmax_gradient/2 axis=-1",
    "sort/1 axis=-1 descending=false",
    "split/1 axis=0 sections=1",
    "split_at/1 axis=0 points=()",
    "sqrt/1",
    "square/1",
    "squeeze/1 axes=()",
    "standardize/1 axes=() center=true epsilon=0",
    "standardize_gradient/4 axes=() center=true",
    "subtract/2",
    "sum/1 axes=() keepdims=false",
    "take/2 axis=0",
    "take_along_axis/2 axis=0",
    "tan/1",
    "tanh/1",
    "topk/1 axis=-1 descending=false k=0",
    "trunc/1",
    "where/3",
};

class Signature final : public engine::FieldVisitor {
 public:
  explicit Signature(const engine::Op& op)
      : text(fmt::format("{}/{}", op.name,
                         op.inputs == engine::variadic ? "n" : std::to_string(op.inputs))) {}

  std::string text;

  void operator()(std::string_view name, bool& value) override { add(name, value); }
  void operator()(std::string_view name, std::int64_t& value) override { add(name, value); }
  void operator()(std::string_view name, double& value) override { add(name, value); }
  void operator()(std::string_view name, DType& value) override { add(name, value); }
  void operator()(std::string_view name, Dims& value) override { add(name, value); }
  void operator()(std::string_view name, Size& value) override { add(name, value); }
  void operator()(std::string_view name, Shape& value) override { add(name, value); }

 private:
  void add(std::string_view name, const auto& value) { text += fmt::format(" {}={}", name, value); }
};

TEST(StoredNames, OperatorsAndAttributesAreThoseOfVersionOne) {
  std::vector<std::string> signatures;
  for (const engine::Op* op : all_ops()) {
    Signature signature(*op);
    op->write_fields(signature);
    signatures.push_back(signature.text);
  }
  EXPECT_THAT(signatures, ::testing::UnorderedElementsAreArray(stored_operators));
}

TEST(StoredNames, KindsKeepTheirNumbers) {
  const auto numbers = [](auto... kinds) { return std::vector{static_cast<int>(kinds)...}; };
  EXPECT_THAT(numbers(PadMode::constant, PadMode::edge, PadMode::reflect, PadMode::wrap),
              ::testing::ElementsAre(0, 1, 2, 3));
  using enum selection::Subscripts::Kind;
  EXPECT_THAT(numbers(position, slice_all, slice_from, slice_to, slice_between, other_axes,
                      unit_axis, positions, mask_axis, scalar_mask),
              ::testing::ElementsAre(0, 1, 2, 3, 4, 5, 6, 7, 8, 9));
}

}  // namespace
}  // namespace glueball::testing
