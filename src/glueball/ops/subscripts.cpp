#include "glueball/ops/subscripts.h"

#include "glueball/ops/shape.h"
#include "glueball/ops/sorting.h"

namespace glueball::selection {
namespace {

using Kind = Subscripts::Kind;

/// What an entry uses up.
struct Demand {
  int numbers = 0;
  int axes = 0;
  int tensors = 0;
};

// In the order of `Kind`.
constexpr std::array<Demand, 10> demands = {{{1, 1, 0},
                                             {1, 1, 0},
                                             {2, 1, 0},
                                             {2, 1, 0},
                                             {3, 1, 0},
                                             {0, 0, 0},
                                             {0, 0, 0},
                                             {0, 1, 1},
                                             {1, 1, 1},
                                             {0, 0, 1}}};

bool is_slice(std::int64_t kind) { return kind >= Kind::slice_all && kind <= Kind::slice_between; }

// Raises unless the entries fit the operands. Returns the number of axes that no entry names.
int check_entries(std::string_view who, const Subscripts& entries, const Layout& x,
                  std::size_t tensors) {
  Demand total;
  for (const std::int64_t kind : entries.kinds) {
    if (kind < 0 || kind >= std::ssize(demands)) {
      fail("{}: {} is not a kind of index", who, kind);
    }
    total.numbers += demands[kind].numbers;
    total.axes += demands[kind].axes;
    total.tensors += demands[kind].tensors;
  }
  if (total.numbers != std::ssize(entries.numbers) || std::cmp_not_equal(total.tensors, tensors)) {
    fail("{}: the indices need {} numbers and {} tensors, but have {} and {}", who, total.numbers,
         total.tensors, entries.numbers.size(), tensors);
  }
  if (total.axes > x.rank()) {
    fail<IndexError>("{}: too many indices: they name {} axes, but the shape is {}", who,
                     total.axes, x.dims);
  }
  if (std::count(entries.kinds.begin(), entries.kinds.end(), Kind::other_axes) > 1) {
    fail<IndexError>("{}: only one of the indices may be an ellipsis", who);
  }
  if (tensors > max_index_tensors) {
    fail<IndexError>("{}: at most {} axes may be indexed by tensors", who, max_index_tensors);
  }
  return x.rank() - total.axes;
}

Dims broadcast_indices(std::string_view who, const Layouts& indices) {
  Dims dims;
  for (const Layout* layout : indices) {
    if (!is_integer(layout->dtype)) {
      fail<IndexError>("{}: a tensor of indices must hold integers or bools, not {}", who,
                       layout->dtype);
    }
    try {
      dims = broadcast_dims(who, dims, layout->dims);
    } catch (const ValueError&) {
      fail<IndexError>("{}: cannot broadcast indices of shapes {} and {}", who, dims, layout->dims);
    }
  }
  return dims;
}

// Whether the tensors and positions stand side by side. The axes of the index tensors then take
// their place in the result, and otherwise come first.
bool are_adjacent(const Dims& kinds) {
  const auto picks = [](std::int64_t kind) {
    return kind == Kind::position || kind >= Kind::positions;
  };
  const std::int64_t* first = std::find_if(kinds.begin(), kinds.end(), picks);
  return std::none_of(std::find_if_not(first, kinds.end(), picks), kinds.end(), picks);
}

/// Goes through the entries and the axes of `x` together.
class Resolver {
 public:
  Resolver(std::string_view who, const Layout& x, const Shape& numbers)
      : who_(who), x_(x), number_(numbers.begin()) {}

  void keep_axes(int count) {
    for (const int end = axis_ + count; axis_ < end; ++axis_) {
      add_axis(x_.dims[axis_], x_.strides[axis_]);
    }
  }

  void add_axis(std::int64_t extent, std::int64_t stride) {
    places.extents.push_back(extent);
    places.strides.push_back(stride);
  }

  void position() {
    const std::int64_t index = *number_++;
    const std::int64_t size = x_.dims[axis_];
    if (index < -size || index >= size) {
      fail_index(who_, std::to_string(index), {-size, size, axis_});
    }
    places.offset += (index < 0 ? index + size : index) * x_.strides[axis_++];
  }

  void slice(std::int64_t kind) {
    const std::int64_t size = x_.dims[axis_];
    const std::int64_t step = number_[demands[kind].numbers - 1];
    if (step == 0) {
      fail("{}: the step of a slice must not be 0", who_);
    }
    const std::int64_t lowest = step > 0 ? 0 : -1;
    const std::int64_t highest = lowest + size;
    const auto bound = [&] {
      const std::int64_t given = *number_++;
      return std::clamp(given < 0 ? given + size : given, lowest, highest);
    };
    std::int64_t start = step > 0 ? lowest : highest;
    std::int64_t stop = step > 0 ? highest : lowest;
    start = kind == Kind::slice_from || kind == Kind::slice_between ? bound() : start;
    stop = kind == Kind::slice_to || kind == Kind::slice_between ? bound() : stop;
    ++number_;
    const bool empty = step > 0 ? stop <= start : stop >= start;
    const std::int64_t extent = empty ? 0 : (stop - start + (step > 0 ? -1 : 1)) / step + 1;
    const std::int64_t stride = x_.strides[axis_++];
    places.offset += empty ? 0 : start * stride;
    // A step that is never taken may be large enough to overflow.
    add_axis(extent, extent > 1 ? step * stride : stride);
  }

  void tensor(std::int64_t kind) {
    if (kind == Kind::scalar_mask) {
      places.lookups.push_back({.size = 1});
      places.axes.push_back(axis_);
      return;
    }
    const std::int64_t size = x_.dims[axis_];
    const std::int64_t mask_size = kind == Kind::mask_axis ? std::int64_t{*number_++} : size;
    if (mask_size != size) {
      fail<IndexError>("{}: a mask of size {} does not match axis {} of size {}", who_, mask_size,
                       axis_, size);
    }
    places.lookups.push_back({.size = size, .stride = x_.strides[axis_]});
    places.axes.push_back(axis_++);
  }

  int axes_left() const { return x_.rank() - axis_; }

  Places places;

 private:
  std::string_view who_;
  const Layout& x_;
  const Size* number_;
  int axis_ = 0;
};

// Gives the selection the axes of the index tensors, from its axis `at` on.
void insert_index_axes(std::string_view who, Places& places, std::size_t at,
                       const Layouts& indices) {
  for (const std::int64_t extent : broadcast_indices(who, indices)) {
    places.extents.insert(places.extents.begin() + at, extent);
    places.strides.insert(places.strides.begin() + at++, 0);
  }
  for (std::size_t k = 0; k < indices.size(); ++k) {
    places.lookups[k].steps = broadcast_strides(*indices[k], places.extents.size(), at);
  }
}

void append_slice(Subscripts& entries, const Slice& slice) {
  entries.kinds.push_back(Kind::slice_all + (slice.start ? 1 : 0) + (slice.stop ? 2 : 0));
  for (const std::optional<Size>& bound : {slice.start, slice.stop}) {
    if (bound) {
      entries.numbers.push_back(*bound);
    }
  }
  entries.numbers.push_back(slice.step);
}

void append_tensor(Subscripts& entries, const Tensor& index, Tensors& tensors) {
  if (index.dtype() != DType::boolean) {
    entries.kinds.push_back(Kind::positions);
    tensors.push_back(index);
  } else if (index.rank() == 0) {
    entries.kinds.push_back(Kind::scalar_mask);
    tensors.push_back(nonzero(expand_dims(index, 0))[0]);
  } else {
    int axis = 0;
    for (Tensor& coordinates : nonzero(index)) {
      entries.kinds.push_back(Kind::mask_axis);
      entries.numbers.push_back(index.size(axis++));
      tensors.push_back(std::move(coordinates));
    }
  }
}

}  // namespace

void Subscripts::append(const Index& index, Tensors& tensors) {
  const Index::Entry& entry = index.entry();
  if (const auto* number = std::get_if<Size>(&entry)) {
    kinds.push_back(position);
    numbers.push_back(*number);
  } else if (const auto* slice = std::get_if<Slice>(&entry)) {
    append_slice(*this, *slice);
  } else if (const auto* tensor = std::get_if<Tensor>(&entry)) {
    append_tensor(*this, *tensor, tensors);
  } else {
    kinds.push_back(std::holds_alternative<Ellipsis>(entry) ? other_axes : unit_axis);
  }
}

Places Subscripts::select(std::string_view who, const Layout& x, const Layouts& indices) const {
  const int unnamed_axes = check_entries(who, *this, x, indices.size());
  Resolver resolver(who, x, numbers);
  std::size_t axes_before_tensors = 0;
  for (const std::int64_t kind : kinds) {
    if (kind == position) {
      resolver.position();
    } else if (is_slice(kind)) {
      resolver.slice(kind);
    } else if (kind == other_axes) {
      resolver.keep_axes(unnamed_axes);
    } else if (kind == unit_axis) {
      resolver.add_axis(1, 0);
    } else {
      resolver.tensor(kind);
      axes_before_tensors = resolver.places.extents.size();
    }
  }
  resolver.keep_axes(resolver.axes_left());
  if (!indices.empty()) {
    insert_index_axes(who, resolver.places, are_adjacent(kinds) ? axes_before_tensors : 0, indices);
  }
  return std::move(resolver.places);
}

Subscripts Subscripts::only_tensors() const {
  Subscripts result;
  const Size* number = numbers.begin();
  for (const std::int64_t kind : kinds) {
    result.kinds.push_back(is_slice(kind) ? std::int64_t{slice_all} : kind);
    if (demands[kind].numbers > 0) {
      result.numbers.push_back(kind == mask_axis ? *number : Size(kind == position ? 0 : 1));
    }
    number += demands[kind].numbers;
  }
  return result;
}

}  // namespace glueball::selection
