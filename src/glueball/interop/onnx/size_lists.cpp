#include "glueball/interop/onnx/size_lists.h"

#include <unordered_map>

#include "glueball/engine/thread_state.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/indexing.h"
#include "glueball/ops/joining.h"
#include "glueball/ops/shape.h"

namespace glueball::onnx {
namespace {

/// The symbolic sizes in the lists that were made in a trace. With them, a trace goes from size to
/// size, and the operators that built the lists are dead.
class TracedLists {
 public:
  void add(const Tensor& list, const Shape& sizes) {
    if (lists_.size() >= next_sweep_) {
      std::erase_if(lists_, [](const auto& entry) { return entry.first->references.unique(); });
      next_sweep_ = 2 * lists_.size() + 1;
    }
    lists_[list.value().get()] = {list, sizes};
  }

  const Shape* find(const Tensor& list) const {
    const auto found = lists_.find(list.value().get());
    return found == lists_.end() ? nullptr : &found->second.sizes;
  }

 private:
  struct Entry {
    /// Holding it keeps its address from being used again.
    Tensor list;
    Shape sizes;
  };

  std::unordered_map<const engine::Value*, Entry> lists_;
  std::size_t next_sweep_ = 0;
};

TracedLists& traced_lists() {
  thread_local TracedLists lists;
  return lists;
}

Shape plain_sizes_in(const Tensor& list) {
  const engine::Layout& layout = engine::layout_of(list);
  // This is on every call's path, and `to_vector` builds a program.
  if (layout.dtype == DType::int64 && layout.is_dense(engine::Order::row_major)) {
    const auto* first = reinterpret_cast<const std::int64_t*>(engine::read(list));
    return {first, first + layout.count()};
  }
  const std::vector<std::int64_t> elements = list.to_vector<std::int64_t>();
  return {elements.begin(), elements.end()};
}

}  // namespace

bool are_plain(const Shape& sizes) {
  return std::all_of(sizes.begin(), sizes.end(), [](Size size) { return size.term() == 0; });
}

Shape sizes_in(const Tensor& list) {
  if (engine::thread_state.tracer == nullptr) {
    return plain_sizes_in(list);
  }
  if (const Shape* known = traced_lists().find(list)) {
    return *known;
  }
  const std::int64_t count = list.size();
  const Tensor elements = reshape(astype(list, DType::int64), {count});
  Shape sizes;
  for (std::int64_t i = 0; i < count; ++i) {
    sizes.push_back(as_size(elements[i]));
  }
  return sizes;
}

Tensor list_of(const Shape& sizes, const Dims& dims, DType dtype) {
  if (are_plain(sizes) || engine::thread_state.tracer == nullptr) {
    const engine::Override at_once(engine::thread_state, {});
    const Tensor list = Tensor::from_bytes(sizes.dims().data(), dims, DType::int64);
    return dtype == DType::int64 ? list : astype(list, dtype);
  }
  Tensors elements;
  for (const Size size : sizes) {
    elements.push_back(full({}, size, DType::int64));
  }
  Tensor list = astype(reshape(stack(elements), dims), dtype);
  traced_lists().add(list, sizes);
  return list;
}

}  // namespace glueball::onnx
