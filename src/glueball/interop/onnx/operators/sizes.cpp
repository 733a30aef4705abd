#include "glueball/interop/onnx/operators/families.h"
#include "glueball/interop/onnx/size_lists.h"

namespace glueball::onnx {
namespace {

void shape_of(Op& op) {
  const int start = op.axis("start", 0);
  const int end = op.axis("end", max_rank);
  op.run = [=](const Call& x) {
    const Shape shape = x[0].shape();
    const int rank = x[0].rank();
    const auto place = [&](int axis) { return std::clamp(axis < 0 ? axis + rank : axis, 0, rank); };
    const int count = std::max(place(end) - place(start), 0);
    const Size* first = shape.begin() + place(start);
    return list_of({first, first + count}, {count});
  };
}

void element_count(Op& op) {
  op.run = [](const Call& x) { return list_of({x[0].size()}, {}); };
}

}  // namespace

Rows sizes_rows() { return {{"Shape", 1, shape_of}, {"Size", 1, element_count}}; }

}  // namespace glueball::onnx
