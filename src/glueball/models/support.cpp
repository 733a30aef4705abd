#include "glueball/models/support.h"

#include "glueball/base/fail.h"
#include "glueball/nn/dense.h"
#include "glueball/nn/sequential.h"
#include "glueball/ops/indexing.h"
#include "glueball/ops/shape.h"

namespace glueball::models {

std::int64_t checked_size(std::string_view name, std::int64_t size) {
  if (size < 1 || size > max_option_size) {
    fail("{} must be from 1 to {}, but is {}", name, max_option_size, size);
  }
  return size;
}

std::shared_ptr<nn::Block> classifier(std::string_view name, std::int64_t features,
                                      std::optional<std::int64_t> classes) {
  if (!classes) {
    return std::make_shared<nn::Identity>();
  }
  return std::make_shared<nn::Dense>(checked_size(name, *classes),
                                     nn::DenseOptions{.in_units = features});
}

const Tensor& ids_argument(const nn::Block& model, const Tree& argument) {
  const Tensor& ids = tensor_argument(model, "ids", argument);
  if (is_floating(ids.dtype()) || ids.dtype() == DType::boolean) {
    fail<TypeError>("{}: ids must be integers, not {}", model.label(), ids.dtype());
  }
  if (ids.rank() != 2) {
    fail("{}: ids must be (batch, steps), but have the shape {}", model.label(), ids.shape());
  }
  return ids;
}

Tensor position_rows(const nn::Block& model, const Parameter& table, Size first, Size steps) {
  const Tensor rows = table.data();
  const Size end = first + steps;
  if (end.untraced() > rows.size(0).untraced()) {
    fail("{}: the sequence has {} steps, but max_positions is {}; shorten it", model.label(), end,
         rows.size(0));
  }
  // In an export it is the reshape that refuses a longer sequence, whose slice would be cut short.
  return reshape(rows[Slice(first, end)], {1, steps, rows.size(1)});
}

}  // namespace glueball::models
