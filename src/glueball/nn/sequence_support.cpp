#include "glueball/nn/sequence_support.h"

#include "glueball/autograd/modes.h"
#include "glueball/base/fail.h"
#include "glueball/base/text.h"
#include "glueball/nn/advice.h"
#include "glueball/nn/layer_support.h"
#include "glueball/ops/random.h"

namespace glueball::nn {

Block& child(const Block& parent, std::string_view name) {
  for (const Block::Child& candidate : parent.children()) {
    if (candidate.name == name) {
      return *candidate.block;
    }
  }
  fail<KeyError>("{}: it needs its child '{}', which was removed", parent.label(), name);
}

const Tensor& tensor_argument(const Block& layer, std::string_view name, const Tree& argument) {
  if (argument.kind() != Tree::Kind::tensor) {
    fail<TypeError>("{}: '{}' must be a tensor, but is {}; {}", layer.label(), name,
                    to_string(argument), how_to_get_a_tensor);
  }
  return argument.tensor();
}

Tensor optional_tensor_argument(const Block& layer, std::string_view name, const Tree& argument) {
  return argument.is_none() ? Tensor() : tensor_argument(layer, name, argument);
}

Tensors tensors_argument(const Block& layer, std::string_view name, const Tree& argument,
                         std::size_t count) {
  const bool is_sequence =
      argument.kind() == Tree::Kind::list || argument.kind() == Tree::Kind::tuple;
  const std::vector<Tree> items = is_sequence ? argument.items() : std::vector{argument};
  const auto is_tensor = [](const Tree& item) { return item.kind() == Tree::Kind::tensor; };
  if (items.size() != count || !std::all_of(items.begin(), items.end(), is_tensor)) {
    fail<TypeError>("{}: '{}' must be a list of {}, but is {}", layer.label(), name,
                    count_text(count, "tensor"), to_string(argument));
  }
  return argument.flatten();
}

int check_sequence(const Block& layer, const Tensor& x, SequenceLayout layout,
                   const Tensor& lengths) {
  const int time_axis = layout == SequenceLayout::tnc ? 0 : 1;
  const std::string_view axes =
      time_axis == 0 ? "(steps, batch, features)" : "(batch, steps, features)";
  const Dims& dims = dims_of(x);
  if (dims.size() != 3 || x.size(time_axis) == 0) {
    fail("{}: it takes {} with at least one step, but the input has shape {}", layer.label(), axes,
         dims);
  }
  if (lengths.defined() && lengths.shape() != Shape{x.size(1 - time_axis)}) {
    fail("{}: the lengths have the shape {}, but the input, as {}, is {}", layer.label(),
         dims_of(lengths), axes, dims);
  }
  return time_axis;
}

double dropout_rate(std::string_view name, double rate) {
  if (!(rate >= 0 && rate <= 1)) {
    fail("{} must be from 0 to 1, but is {}", name, rate);
  }
  return rate;
}

Tensor dropout_in_training(const Tensor& x, double rate) {
  return rate > 0 && autograd::is_training() ? dropout(x, rate) : x;
}

std::string dropout_setting(double rate) {
  return rate > 0 ? fmt::format(", dropout={}", rate) : "";
}

}  // namespace glueball::nn
