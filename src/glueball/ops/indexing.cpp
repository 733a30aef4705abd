#include "glueball/ops/indexing.h"

#include "glueball/ops/logic.h"
#include "glueball/ops/registry.h"
#include "glueball/ops/shape.h"
#include "glueball/ops/subscripts.h"

namespace glueball {
namespace {

using selection::Subscripts;

/// Writes input 1 over the selected places of input 0.
struct Assigning : selection::Writing<Subscripts> {
  static constexpr Traits traits = {.keeps_half = true, .updates_first_input = true};
  void infer(Call& call) const { selection::infer_write(call, places(call)); }
  void run(const KernelArguments& a) const { selection::run_write(a, places(a), kernels::scatter); }
  Tensor gradient(const Backward& b, int i) const;
};

// Two operators, because the one that saves nothing can work in place while the tape records.
struct Assign : Assigning {
  static constexpr auto name = "assign";
  static constexpr int inputs = 2;
};

struct AssignByTensors : Assigning {
  static constexpr auto name = "assign_by_tensors";
  static Saves saves(int /*input*/) { return indices; }
};

Tensor& overwrite(const Subscripts& entries, Tensor& x, const Tensor& values,
                  const Tensors& tensors) {
  return tensors.empty() ? selection::write(Assign{{{entries}}}, x, values, tensors)
                         : selection::write(AssignByTensors{{{entries}}}, x, values, tensors);
}

struct View : Subscripts {
  static constexpr auto name = "index";
  static constexpr int inputs = 1;
  void infer(Call& call) const {
    selection::Places places = select(name, call.input(0), {});
    call.view(std::move(places.extents), std::move(places.strides), places.offset);
  }
  Tensor gradient(const Backward& b, int /*input*/) const {
    Tensor result = zeros(b.input_layout(0).dims, b.grad().dtype());
    return overwrite(*this, result, b.grad(), {});
  }
};

Tensor read(Subscripts entries, const Tensor& x, const Tensors& tensors) {
  return tensors.empty() ? engine::apply(View{std::move(entries)}, x)
                         : selection::gather(entries, x, tensors);
}

// Whether each write to `x` is the last to its place. Each writes its own number and reads it back,
// on a tensor that has only the indexed axes.
Tensor is_last_write(const Subscripts& entries, const Layout& x, const Tensors& tensors) {
  selection::Layouts layouts;
  for (const Tensor& tensor : tensors) {
    layouts.push_back(&engine::layout_of(tensor));
  }
  const selection::Places places = entries.select({}, x, layouts);
  Dims dims(x.dims.size(), 1);
  for (std::size_t k = 0; k < tensors.size(); ++k) {
    if (places.lookups[k].size != 1) {
      dims[places.axes[k]] = places.lookups[k].size;
    }
  }
  const Subscripts reduced = entries.only_tensors();
  Tensor writers = zeros(dims, DType::int64);
  const Dims extents = reduced.select({}, engine::layout_of(writers), layouts).extents;
  const Tensor numbers = reshape(arange(product(extents)), extents);
  return equal(read(reduced, overwrite(reduced, writers, numbers, tensors), tensors), numbers);
}

Tensor Assigning::gradient(const Backward& b, int i) const {
  const Tensors tensors = selection::saved_from(b, first_index);
  Tensor grad = b.grad();
  if (i == 0) {
    return overwrite(*this, grad, Operand(0).tensor(), tensors);
  }
  grad = read(*this, grad, tensors);
  if (may_repeat()) {
    grad = where(is_last_write(*this, b.input_layout(0), tensors), grad, 0);
  }
  return selection::with_rank_of_values(b, grad);
}

struct Parsed {
  explicit Parsed(std::span<const Index> indices) {
    for (const Index& index : indices) {
      entries.append(index, tensors);
    }
  }
  Subscripts entries;
  Tensors tensors;
};

}  // namespace

Tensor subscript(const Tensor& x, std::span<const Index> indices) {
  Parsed parsed(indices);
  return read(std::move(parsed.entries), x, parsed.tensors);
}

Tensor Tensor::operator[](const Index& index) const { return subscript(*this, {&index, 1}); }

Tensor Tensor::operator[](std::initializer_list<Index> indices) const {
  return subscript(*this, indices);
}

Tensor& assign(Tensor& x, std::span<const Index> indices, const Operand& values) {
  const Parsed parsed(indices);
  return overwrite(parsed.entries, x, values.tensor(), parsed.tensors);
}

Tensor& assign(Tensor& x, std::initializer_list<Index> indices, const Operand& values) {
  return assign(x, std::span(indices), values);
}

Tensor& assign(Tensor& x, const Index& index, const Operand& values) {
  return assign(x, std::span(&index, 1), values);
}

engine::OpList indexing_ops() {
  return engine::op_list<View, Assign, selection::Gather<Subscripts>, selection::Add<Subscripts>,
                         AssignByTensors>;
}

}  // namespace glueball
