#include "glueball/ops/sorting.h"

#include "glueball/kernels/movement/sort.h"
#include "glueball/ops/elementwise.h"
#include "glueball/ops/gather.h"
#include "glueball/ops/registry.h"
#include "glueball/ops/selection.h"

namespace glueball {
namespace {

/// Gives the start of each sorted line along an axis, and where those elements came from.
struct Ordering {
  static constexpr int inputs = 1;
  std::int64_t axis = -1;
  bool descending = false;
  void fields(auto& field) {
    field("axis", axis);
    field("descending", descending);
  }
  static void declare(Call& call, const Dims& dims) {
    call.require(0, Order::row_major);
    call.output(call.input(0).dtype, dims);
    call.output(DType::int64, dims);
  }
  void run(const KernelArguments& arguments) const {
    const Array& x = arguments.inputs[0];
    const Array& values = arguments.outputs[0];
    const int at = normalize_axis({}, axis, x.layout->rank());
    const std::int64_t* length = &x.dims()[at];
    kernels::sort({.dtype = x.dtype(),
                   .outer = product(Dims(x.dims().begin(), length)),
                   .length = *length,
                   .inner = product(Dims(length + 1, x.dims().end())),
                   .kept = values.dims()[at],
                   .descending = descending},
                  x.bytes, values.bytes, arguments.outputs[1].data<std::int64_t>());
  }
  static Saves saves(int /*input*/) { return Saves::output(1); }
  Tensor gradient(const Backward& b, int /*input*/) const {
    return scatter_add(zeros(b.input_layout(0).dims, b.grad().dtype()), b.output(1), b.grad(),
                       static_cast<int>(axis));
  }
};

struct Sort : Ordering {
  static constexpr auto name = "sort";
  void infer(Call& call) const {
    normalize_axis(name, axis, call.input(0).rank());
    declare(call, call.input(0).dims);
  }
};

struct SortFront : Ordering {
  static constexpr auto name = "topk";
  Size k;
  void fields(auto& field) {
    Ordering::fields(field);
    field("k", k);
  }
  void infer(Call& call) const {
    Dims dims = call.input(0).dims;
    const int at = normalize_axis(name, axis, call.input(0).rank());
    if (k < 0 || k > dims[at]) {
      fail("topk: cannot take {} elements from axis {} of size {}", k, at, dims[at]);
    }
    dims[at] = k;
    declare(call, dims);
  }
};

struct SearchSorted {
  static constexpr auto name = "searchsorted";
  static constexpr int inputs = 2;
  bool right = false;
  void fields(auto& field) { field("right", right); }
  static void infer(Call& call) {
    if (call.input(0).rank() != 1) {
      fail("searchsorted: the sorted tensor must have one axis, but its shape is {}",
           call.input(0).dims);
    }
    const DType dtype = elementwise::infer_dtype(call, elementwise::Domain::any);
    for (int i = 0; i < inputs; ++i) {
      call.require(i, Layout::dense(dtype, call.input(i).dims));
    }
    call.output(DType::int64, call.input(1).dims);
  }
  void run(const KernelArguments& arguments) const {
    const Array& sorted = arguments.inputs[0];
    const Array& values = arguments.inputs[1];
    kernels::search_sorted({sorted.dtype(), sorted.bytes, sorted.dims()[0], right}, values.bytes,
                           values.layout->count(), arguments.outputs[0].data<std::int64_t>());
  }
};

// The mask has been read anyway, and what indexes with the positions will read those too.
struct Nonzero {
  static constexpr auto name = "nonzero";
  static constexpr int inputs = 1;
  static constexpr Traits traits = {.on_host = true, .sizes_from_values = true};
  static void infer(Call& call) {
    const Layout& mask = call.input(0);
    if (mask.dtype != DType::boolean || mask.rank() == 0) {
      fail("nonzero: needs a mask with at least one axis, not {}", to_string(mask));
    }
    std::int64_t count = 0;
    selection::read_batches(mask, call.read(0), [&](const std::byte* flags, std::int64_t length) {
      count += length - std::count(flags, flags + length, std::byte{0});
    });
    for (int axis = 0; axis < mask.rank(); ++axis) {
      call.output(DType::int64, {count});
    }
  }
  static void run(const KernelArguments& arguments) {
    const Array& mask = arguments.inputs[0];
    const std::int64_t count = arguments.outputs[0].dims()[0];
    auto* flat = arguments.outputs[0].data<std::int64_t>();
    std::int64_t found = 0;
    std::int64_t seen = 0;
    selection::read_batches(*mask.layout, mask.bytes, [&](const std::byte* flags, std::int64_t n) {
      // Writing every candidate spares a branch that a mask would make unpredictable.
      for (std::int64_t i = 0; i < n && found < count; ++i) {
        flat[found] = seen + i;
        found += flags[i] != std::byte{0} ? 1 : 0;
      }
      seen += n;
    });
    for (int axis = mask.layout->rank() - 1; axis > 0; --axis) {
      const std::int64_t size = mask.dims()[axis];
      auto* coordinates = arguments.outputs[axis].data<std::int64_t>();
      for (std::int64_t i = 0; i < count; ++i) {
        coordinates[i] = std::exchange(flat[i], flat[i] / size) % size;
      }
    }
  }
};

}  // namespace

Tensor sort(const Tensor& x, SortOptions options) {
  return engine::apply(Sort{{options.axis, options.descending}}, x);
}

Tensor argsort(const Tensor& x, SortOptions options) {
  return engine::apply_all(Sort{{options.axis, options.descending}}, x)[1];
}

TopK topk(const Tensor& x, Size k, TopKOptions options) {
  const engine::Results found = engine::apply_all(SortFront{{options.axis, options.largest}, k}, x);
  return {found[0], found[1]};
}

Tensor searchsorted(const Tensor& sorted, const Operand& values, const SearchOptions& options) {
  const Tensor& sorter = options.sorter;
  if (sorter.defined() && sorter.shape() != sorted.shape()) {
    fail("searchsorted: the sorter has shape {}, but the tensor that it sorts has {}",
         sorter.shape(), sorted.shape());
  }
  return engine::apply(SearchSorted{options.side == Side::right},
                       sorter.defined() ? take(sorted, sorter) : sorted, values.tensor());
}

Tensors nonzero(const Tensor& x) {
  const engine::Results positions = engine::apply_all(Nonzero{}, astype(x, DType::boolean));
  return {positions.begin(), positions.end()};
}

engine::OpList sorting_ops() { return engine::op_list<Sort, SortFront, SearchSorted, Nonzero>; }

}  // namespace glueball
