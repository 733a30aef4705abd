#pragma once

// The operators that read or write selected places of input 0. Each is a template over
// a rule, which holds the attributes and says how index tensors choose the places:
//
//   struct Rule {
//     static constexpr int index_inputs = 1;      // Or `variadic`.
//     static constexpr auto gather_name = "...";  // And `add_name`.
//     Places select(std::string_view who, const Layout& x, Layouts indices) const;
//   };

#include "glueball/base/function_ref.h"
#include "glueball/kernels/movement/selection.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/definition.h"

namespace glueball::selection {

using Layouts = SmallVector<const Layout*, 4>;

/// The strides under which `layout` broadcasts to `rank` axes, its last lying just before `end`.
Dims broadcast_strides(const Layout& layout, std::size_t rank, std::size_t end);

/// A selection with one lookup for each index tensor, which lacks only the indices themselves.
struct Places : kernels::Selection {
  /// The axis of `x` that each lookup is on, for errors.
  Dims axes;

  /// Adds the lookup of `indices` on `axis` of `x`. Their last axis lies just before the
  /// selection's axis `end`, and they broadcast along the others.
  void look_up(const Layout& x, int axis, const Layout& indices, std::size_t end);
};

/// Shows strided `elements` to `visit`, a dense batch at a time in row-major order. A check reads
/// its operand this way, because waiting for a dense copy would cut the open graph.
void read_batches(const Layout& layout, const std::byte* elements,
                  FunctionRef<void(const std::byte*, std::int64_t)> visit);

/// The indices from `low` up to `size` on an axis.
struct Bounds {
  std::int64_t low;
  std::int64_t size;
  std::int64_t axis;
};

/// Raises `IndexError` for an index, given as text because it may be of any integer type.
[[noreturn]] void fail_index(std::string_view who, std::string_view index, const Bounds& bounds);

/// Raises unless input `i` holds integers within `bounds`, and has it reach the kernel as int64.
void require_indices(Call& call, int i, const Bounds& bounds);

/// The layouts of the inputs from `first` on.
Layouts layouts_from(const Call& call, int first);
Layouts layouts_from(const KernelArguments& arguments, int first);

/// The saved inputs from `first` on.
Tensors saved_from(const Backward& backward, int first);

/// Applies `op` to `x`, to `values` unless that is null, and to `indices`.
Tensor apply_indexed(const engine::Op& op, engine::Words attributes, const Tensor& x,
                     const Tensor* values, std::span<const Tensor> indices);

/// The most index tensors whose values a gradient can save.
inline constexpr std::size_t max_index_tensors = 30;

/// What the templates below do with the places.
void infer_gather(Call& call, const Places& places);
void infer_write(Call& call, const Places& places);
void run_gather(const KernelArguments& arguments, Places places);
void run_write(const KernelArguments& arguments, Places places, decltype(kernels::scatter) kernel);

/// `gradient` with the leading axes of size 1 that the written values, input 1, had beyond it.
Tensor with_rank_of_values(const Backward& backward, Tensor gradient);

constexpr int plus_indices(int inputs, int index_inputs) {
  return index_inputs == engine::variadic ? engine::variadic : inputs + index_inputs;
}

template <class Rule>
struct Gather;

/// The elements of `x` that `rule` and `indices` select.
template <class Rule>
Tensor gather(const Rule& rule, const Tensor& x, std::span<const Tensor> indices) {
  Gather<Rule> definition{rule};
  return apply_indexed(engine::op<Gather<Rule>>, engine::encode_fields(definition), x, nullptr,
                       indices);
}

/// Replaces `x` with the result of a `Writing` operator, in place if nothing else can see it.
template <class Definition>
Tensor& write(Definition definition, Tensor& x, const Tensor& values,
              std::span<const Tensor> indices) {
  return x = apply_indexed(engine::op<Definition>, engine::encode_fields(definition), x, &values,
                           indices);
}

/// The inputs are `x`, the values and the indices.
template <class Rule>
struct Writing : Rule {
  static constexpr int inputs = plus_indices(2, Rule::index_inputs);
  static constexpr int first_index = 2;
  static constexpr Saves indices = {.inputs = ~0U << first_index};

  Places places(const Call& call) const {
    if (call.input_count() < first_index) {
      fail("{}: takes a tensor and the values to write, but got only one", call.name());
    }
    return this->select(call.name(), call.input(0), layouts_from(call, first_index));
  }
  // The rule sees input 0 in the layout of the output, which the kernel writes.
  Places places(const KernelArguments& a) const {
    return this->select({}, *a.outputs[0].layout, layouts_from(a, first_index));
  }
};

template <class Rule>
struct Add : Writing<Rule> {
  static constexpr auto name = Rule::add_name;
  static constexpr Traits traits = {.updates_first_input = true};
  void infer(Call& call) const {
    const Places places = this->places(call);
    if (is_floating(call.input(1).dtype) && !is_floating(call.input(0).dtype)) {
      fail<TypeError>("{}: cannot add floats to a tensor of {}; cast one of them with astype", name,
                      call.input(0).dtype);
    }
    infer_write(call, places);
  }
  void run(const KernelArguments& a) const { run_write(a, this->places(a), kernels::scatter_add); }
  static Saves saves(int i) { return i == 0 ? Saves{} : Add::indices; }
  Tensor gradient(const Backward& b, int i) const {
    if (i == 0) {
      return b.grad();
    }
    return with_rank_of_values(b, gather<Rule>(*this, b.grad(), saved_from(b, Add::first_index)));
  }
};

/// The inputs are `x` and the indices.
template <class Rule>
struct Gather : Rule {
  static constexpr auto name = Rule::gather_name;
  static constexpr int inputs = plus_indices(1, Rule::index_inputs);
  static constexpr Traits traits = {.keeps_half = true};
  void infer(Call& call) const {
    infer_gather(call, this->select(name, call.input(0), layouts_from(call, 1)));
  }
  void run(const KernelArguments& a) const {
    run_gather(a, this->select(name, *a.inputs[0].layout, layouts_from(a, 1)));
  }
  static Saves saves(int /*input*/) { return {.inputs = ~0U << 1}; }
  Tensor gradient(const Backward& b, int /*input*/) const {
    Tensor sum = zeros(b.input_layout(0).dims, b.grad().dtype());
    return write(Add<Rule>{{*this}}, sum, b.grad(), saved_from(b, 1));
  }
};

}  // namespace glueball::selection
