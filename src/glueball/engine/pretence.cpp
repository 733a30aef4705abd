#include "glueball/engine/pretence.h"

#include <cstring>

#include "glueball/base/error.h"
#include "glueball/engine/thread_state.h"

namespace glueball::engine {
namespace {

Tensor zeroed_if_indices(const Tensor& tensor) {
  const Layout& layout = layout_of(tensor);
  if (!is_integer(layout.dtype) || layout.weak) {
    return tensor;
  }
  return make_tensor(Layout::dense(layout.dtype, layout.dims),
                     [&](std::byte* elements) { std::memset(elements, 0, layout.bytes()); });
}

/// What the operator gives for zeros in the place of its integers, or nothing if it fails again.
Results with_zeros(const Op& op, Words attributes, std::span<const Tensor* const> inputs) {
  Tensors zeroed;
  zeroed.reserve(inputs.size());
  SmallVector<const Tensor*, 8> pointers;
  for (const Tensor* input : inputs) {
    pointers.push_back(&zeroed.emplace_back(zeroed_if_indices(*input)));
  }
  const Override untraced(thread_state.tracer, nullptr);
  try {
    return apply(op, attributes, pointers);
  } catch (const Error&) {
    return {};
  }
}

}  // namespace

Results rehearse(const Op& op, Words attributes, std::span<const Tensor* const> inputs) {
  const Override plainly(rehearsing, false);
  try {
    return apply(op, attributes, inputs);
  } catch (const Error&) {
    Results results = with_zeros(op, attributes, inputs);
    if (results.empty()) {
      throw;
    }
    if (thread_state.tracer != nullptr) {
      thread_state.tracer->on_apply(op, attributes, inputs, results);
    }
    return results;
  }
}

}  // namespace glueball::engine
