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

/// The operator's results, or none if it fails.
Results attempt(const Op& op, Words attributes, std::span<const Tensor* const> inputs) {
  // A tracer would take a failure for something that the host has learned about the sizes.
  const Override untraced(thread_state.tracer, nullptr);
  try {
    return apply(op, attributes, inputs);
  } catch (const Error&) {
    return {};
  }
}

Results attempt_with_zeros(const Op& op, Words attributes, std::span<const Tensor* const> inputs) {
  Tensors zeroed;
  zeroed.reserve(inputs.size());
  SmallVector<const Tensor*, 8> pointers;
  for (const Tensor* input : inputs) {
    pointers.push_back(&zeroed.emplace_back(zeroed_if_indices(*input)));
  }
  return attempt(op, attributes, pointers);
}

}  // namespace

Results rehearse(const Op& op, Words attributes, std::span<const Tensor* const> inputs) {
  const Override plainly(rehearsing, false);
  Results results = attempt(op, attributes, inputs);
  if (results.empty() && !dry_running) {
    results = attempt_with_zeros(op, attributes, inputs);
  }
  if (results.empty()) {
    return apply(op, attributes, inputs);  // It raises the error for the true operands.
  }
  if (thread_state.tracer != nullptr) {
    thread_state.tracer->on_apply(op, attributes, inputs, results);
  }
  return results;
}

}  // namespace glueball::engine
