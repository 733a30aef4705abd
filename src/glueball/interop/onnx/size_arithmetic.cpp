#include "glueball/interop/onnx/size_arithmetic.h"

#include <map>
#include <numeric>

#include "glueball/engine/thread_state.h"
#include "glueball/interop/onnx/size_lists.h"
#include "glueball/ops/joining.h"

namespace glueball::onnx {
namespace {

using engine::layout_of;
using engine::Results;
using symbol::Invocation;

constexpr std::int64_t longest_list = 2 * std::int64_t{max_rank};

/// For each operator that only moves elements, how many of its first operands hold them.
const std::map<std::string_view, std::size_t> movers = {
    {"Concat", SIZE_MAX}, {"Expand", 1},  {"Flatten", 1},   {"Gather", 1},
    {"Identity", 1},      {"Reshape", 1}, {"Slice", 1},     {"Split", 1},
    {"Squeeze", 1},       {"Tile", 1},    {"Transpose", 1}, {"Unsqueeze", 1}};

/// 1 if `a < b` and else 0, without the comparison that a trace would have to check.
Size is_less(Size a, Size b) { return min_size(max_size(b - a, 0), 1); }

// Exporters look for the -1 in a shape, which a size from an axis is known not to be.
Size is_equal(Size a, Size b) {
  if (b.term() == 0 && b < 0) {
    return a == b ? 1 : 0;
  }
  return 1 - is_less(a, b) - is_less(b, a);
}

Size either(Size flag, Size a, Size b) {
  if (flag.term() == 0) {
    return flag != 0 ? a : b;
  }
  return flag * a + (1 - flag) * b;
}

/// One element of a result from one of each operand, unless they are outside the rule's domain.
using Rule = std::optional<Size> (*)(const Shape& x);
using Maybe = std::optional<Size>;

// ONNX rounds a quotient towards zero, which agrees with `Size` only for such operands.
bool divide_alike(const Shape& x) { return x[0] >= 0 && x[1] > 0; }

const std::map<std::string_view, Rule> rules = {
    {"Abs", [](const Shape& x) -> Maybe { return max_size(x[0], -x[0]); }},
    {"Add", [](const Shape& x) -> Maybe { return x[0] + x[1]; }},
    {"Cast", [](const Shape& x) -> Maybe { return x[0]; }},
    {"Div", [](const Shape& x) { return divide_alike(x) ? Maybe(x[0] / x[1]) : Maybe(); }},
    {"Equal", [](const Shape& x) -> Maybe { return is_equal(x[0], x[1]); }},
    {"Greater", [](const Shape& x) -> Maybe { return is_less(x[1], x[0]); }},
    {"Less", [](const Shape& x) -> Maybe { return is_less(x[0], x[1]); }},
    {"Max",
     [](const Shape& x) -> Maybe {
       return std::accumulate(x.begin() + 1, x.end(), x[0], max_size);
     }},
    {"Min",
     [](const Shape& x) -> Maybe {
       return std::accumulate(x.begin() + 1, x.end(), x[0], min_size);
     }},
    {"Mod", [](const Shape& x) { return divide_alike(x) ? Maybe(x[0] % x[1]) : Maybe(); }},
    {"Mul", [](const Shape& x) -> Maybe { return x[0] * x[1]; }},
    {"Neg", [](const Shape& x) -> Maybe { return -x[0]; }},
    {"Not", [](const Shape& x) -> Maybe { return 1 - x[0]; }},
    {"Sub", [](const Shape& x) -> Maybe { return x[0] - x[1]; }},
    {"Where", [](const Shape& x) -> Maybe { return either(x[0], x[1], x[2]); }},
};

bool is_short_list(const Tensor* list) {
  return !list->defined() ||
         (!is_floating(list->dtype()) && are_plain(list->shape()) && list->size() <= longest_list);
}

/// The sizes in some lists. Tensors of places in it go through operators instead of the lists.
class Pool {
 public:
  Tensor places_for(const Tensor& list) {
    const Shape added = sizes_in(list);
    Shape places;
    for (const Size size : added) {
      places.push_back(sizes_.size());
      sizes_.push_back(size);
    }
    return list_of(places, layout_of(list).dims);
  }

  Shape at(const Tensor& places) const {
    const engine::Override untraced(engine::thread_state, {});
    Shape found = sizes_in(places);
    for (Size& size : found) {
      size = sizes_[size.untraced()];
    }
    return found;
  }

 private:
  Shape sizes_;
};

Results run_untraced(const symbol::Operation& operation, Invocation invocation,
                     std::span<const Tensor* const> operands) {
  const engine::Override untraced(engine::thread_state, {});
  invocation.operands = operands;
  return operation.run(invocation);
}

std::optional<Results> moved(const symbol::Operation& operation, const Invocation& invocation,
                             std::size_t list_count) {
  Pool pool;
  Tensors operands;
  for (const Tensor* operand : invocation.operands) {
    const bool is_list = operands.size() < list_count;
    if (!is_list && operand->defined() && !are_plain(sizes_in(*operand))) {
      return std::nullopt;
    }
    operands.push_back(is_list ? pool.places_for(*operand) : *operand);
  }
  std::vector<const Tensor*> pointers;
  for (const Tensor& operand : operands) {
    pointers.push_back(&operand);
  }
  Results results = run_untraced(operation, invocation, pointers);
  for (Tensor& result : results) {
    if (!is_short_list(&result)) {
      return std::nullopt;
    }
    result = list_of(pool.at(result), layout_of(result).dims, invocation.operands[0]->dtype());
  }
  return results;
}

std::optional<Results> computed(Rule rule, const Invocation& invocation, const Tensor& example) {
  Pool pool;
  Tensors places;
  for (const Tensor* operand : invocation.operands) {
    places.push_back(pool.places_for(*operand));
  }
  {
    const engine::Override untraced(engine::thread_state, {});
    places = broadcast_arrays(places);
  }
  std::vector<Shape> rows(layout_of(example).count());
  for (const Tensor& operand : places) {
    const Shape column = pool.at(operand);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      rows[i].push_back(column[i]);
    }
  }
  Shape sizes;
  for (const Shape& row : rows) {
    const Maybe size = rule(row);
    if (!size) {
      return std::nullopt;
    }
    sizes.push_back(*size);
  }
  return Results{list_of(sizes, layout_of(example).dims, example.dtype())};
}

}  // namespace

std::optional<Results> run_on_sizes(const symbol::Operation& operation,
                                    const Invocation& invocation) {
  const std::string_view name = operation.name();
  if (!std::ranges::all_of(invocation.operands, is_short_list)) {
    return std::nullopt;
  }
  if (const auto mover = movers.find(name); mover != movers.end()) {
    return moved(operation, invocation, mover->second);
  }
  const auto rule = rules.find(name);
  if (rule == rules.end()) {
    return std::nullopt;
  }
  // The row checks the operands and gives the dtype. Sizes do not wrap as narrow integers do.
  const Tensor example = run_untraced(operation, invocation, invocation.operands)[0];
  const DType dtype = example.dtype();
  const bool holds_sizes =
      dtype == DType::int64 || dtype == DType::int32 ||
      (dtype == DType::boolean && (name != "Cast" || invocation.operands[0]->dtype() == dtype));
  return holds_sizes && is_short_list(&example) ? computed(rule->second, invocation, example)
                                                : std::nullopt;
}

}  // namespace glueball::onnx
