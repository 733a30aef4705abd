#include "glueball/interop/onnx/size_lists.h"

namespace glueball::onnx {

Shape sizes_in(const Tensor& list) {
  const std::vector<std::int64_t> elements = list.to_vector<std::int64_t>();
  return {elements.begin(), elements.end()};
}

}  // namespace glueball::onnx
