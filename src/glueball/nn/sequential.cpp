#include "glueball/nn/sequential.h"

#include "glueball/base/fail.h"
#include "glueball/ops/joining.h"

namespace glueball::nn {

Block& Sequential::operator[](std::int64_t index) const {
  const std::int64_t count = std::ssize(children());
  if (index < -count || index >= count) {
    fail<IndexError>("Sequential: there is no layer {} among {}", index, count);
  }
  return *children()[index < 0 ? index + count : index].block;
}

Tree Sequential::forward_tree(const Arguments& arguments) {
  if (children().empty()) {
    return arguments.bind(label(), {"x"})[0];
  }
  // A hook may remove its own layer, which must outlive the call.
  Tree result = std::shared_ptr(children().front().block)->call(arguments);
  for (std::size_t i = 1; i < size(); ++i) {
    Arguments next;
    next.positional.push_back(std::move(result));
    result = std::shared_ptr(children()[i].block)->call(std::move(next));
  }
  return result;
}

// After a removal the number of layers may be a name that is in use.
std::string Sequential::next_name() const {
  for (std::size_t number = size();; ++number) {
    std::string name = std::to_string(number);
    if (std::none_of(children().begin(), children().end(),
                     [&](const Child& child) { return child.name == name; })) {
      return name;
    }
  }
}

Tree Concatenate::forward_tree(const Arguments& arguments) {
  if (children().empty()) {
    fail("{}: it has no branches to join; append some", label());
  }
  Tensors results;
  for (std::size_t i = 0; i < size(); ++i) {
    results.push_back(children()[i].block->call(arguments));
  }
  return concat(results, axis_);
}

Tree Identity::forward_tree(const Arguments& arguments) {
  return arguments.bind(label(), {"x"})[0];
}

Lambda::Lambda(std::function<Tensor(const Tensor&)> function) : function_(std::move(function)) {
  if (!function_) {
    fail("Lambda: the function is empty");
  }
}

}  // namespace glueball::nn
