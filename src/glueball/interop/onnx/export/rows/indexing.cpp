#include <numeric>

#include "glueball/interop/onnx/export/table.h"
#include "glueball/ops/dtypes.h"
#include "glueball/ops/subscripts.h"

namespace glueball::onnx::exporting {
namespace {

using Kind = selection::Subscripts::Kind;

/// The elements of `x` that a step selects. `x` has the shape of the step's first input, and the
/// index tensors start at the input `first`.
using Selector = Wire (*)(Builder& b, const Step& s, const Wire& x, int first);

Wire slices(Builder& b, const Step& s, const Wire& x, int first) {
  const Wire indices =
      b.cast(s[first], s[first].dtype == DType::int32 ? DType::int32 : DType::int64);
  return b.add("Gather", {x, indices}, {{"axis", s.axis(s[0].rank())}});
}

/// `x`, which is shaped as `own`, stretched to `other` on every axis but one.
Wire stretched(Builder& b, const Wire& x, const Value& own, const Value& other, int but) {
  bool fits = true;
  for (int axis = 0; axis < own.rank(); ++axis) {
    fits = fits && (axis == but || other.has_size(axis, 1) ||
                    (own.extents[axis].identity == other.extents[axis].identity &&
                     own.extents[axis].value == other.extents[axis].value));
  }
  if (fits) {
    return x;
  }
  const Wires parts = {shape_of(b, other, 0, but), b.integers({1}),
                       shape_of(b, other, but + 1, other.rank())};
  return b.add("Expand", {x, b.add("Concat", parts, {{"axis", 0}})});
}

Wire elements(Builder& b, const Step& s, const Wire& x, int first) {
  const int axis = s.axis(s[0].rank());
  const Wire indices = stretched(b, b.cast(s[first], DType::int64), s[first], s[0], axis);
  return b.add("GatherElements", {stretched(b, x, s[0], s[first], axis), indices},
               {{"axis", axis}});
}

/// Writes NumPy's subscripts: first the slices and the new axes, and then whatever picks places.
class SubscriptWriter {
 public:
  SubscriptWriter(Builder& b, const Step& s, int first)
      : b_(b),
        s_(s),
        numbers_(s.sizes(b, "numbers")),
        next_tensor_(first),
        has_tensors_(first < std::ssize(s.inputs)) {}

  Wire write(Wire x) {
    const Dims kinds = s_.list("kinds");
    const auto unnamed = s_[0].rank() - std::ranges::count_if(kinds, names_an_axis);
    for (const std::int64_t kind : kinds) {
      const bool picks = kind == Kind::position || kind >= Kind::positions;
      adjacent_ = adjacent_ && !(picks && !picks_.empty() && !picked_last_);
      picked_last_ = picks;
      if (kind == Kind::other_axes) {
        axis_ += static_cast<int>(unnamed);
      } else {
        read_entry(kind);
      }
    }
    if (!sliced_.empty()) {
      x = b_.add("Slice", {x, list_of(b_, starts_), list_of(b_, stops_), b_.integers(sliced_),
                           list_of(b_, steps_)});
    }
    if (!added_.empty()) {
      x = b_.add("Unsqueeze", {x, b_.integers(added_)});
    }
    if (has_tensors_ && picks_.size() > 1) {
      return gather_together(x);
    }
    for (std::size_t i = picks_.size(); i-- > 0;) {
      x = b_.add("Gather", {x, picks_[i]}, {{"axis", picked_[i]}});
    }
    return x;
  }

 private:
  static bool names_an_axis(std::int64_t kind) {
    return kind != Kind::other_axes && kind != Kind::unit_axis && kind != Kind::scalar_mask;
  }

  Value number(std::int64_t value) { return constant_value(b_, asarray(value)); }

  void read_entry(std::int64_t kind) {
    const std::int64_t place = axis_ + std::ssize(added_);
    if (kind == Kind::position || kind >= Kind::positions) {
      const Value& index = kind == Kind::position ? numbers_[next_number_++] : s_[next_tensor_++];
      picks_.push_back(b_.cast(index, DType::int64));
      picked_.push_back(place);
      index_rank_ = std::max(index_rank_, index.rank());
    } else if (kind != Kind::unit_axis) {
      read_slice(kind);
    }
    if (kind == Kind::mask_axis) {
      check_mask(numbers_[next_number_++]);
    }
    if (names_an_axis(kind)) {
      ++axis_;
    } else {
      added_.push_back(place);
    }
  }

  void check_mask(const Value& size) {
    if (!size.is_constant || !s_[0].is_fixed(axis_)) {
      b_.forbid(b_.add("Not", {b_.add("Equal", {size, size_of(b_, s_[0], axis_)})}),
                "a mask must match the axes that it indexes");
    }
  }

  void read_slice(std::int64_t kind) {
    const bool has_start = kind == Kind::slice_from || kind == Kind::slice_between;
    const bool has_stop = kind == Kind::slice_to || kind == Kind::slice_between;
    const Value* given = &numbers_[next_number_];
    next_number_ += 1 + (has_start ? 1 : 0) + (has_stop ? 1 : 0);
    const Value& step = numbers_[next_number_ - 1];
    if (kind == Kind::slice_all && step.is_number(1)) {
      return;
    }
    const bool forwards = step.example.item<std::int64_t>() > 0;
    if (!step.is_constant) {
      b_.forbid(b_.add(forwards ? "Less" : "Greater", {step, number(0)}),
                "a slice must go the way that it did in the example");
    }
    using Limits = std::numeric_limits<std::int64_t>;
    const Value start = has_start ? *given++ : number(forwards ? 0 : -1);
    Value stop = has_stop ? *given : number(forwards ? Limits::max() : Limits::min());
    // Going backwards from before the first element, NumPy takes nothing but ONNX takes that one.
    if (!forwards && !(start.is_constant && start.example.item<std::int64_t>() >= -1)) {
      const Wire outside = b_.add("Less", {start, b_.add("Neg", {size_of(b_, s_[0], axis_)})});
      stop = {b_.add("Where", {outside, number(0), stop})};
    }
    starts_.push_back(start);
    stops_.push_back(stop);
    steps_.push_back(step);
    sliced_.push_back(axis_);
  }

  // `GatherND` picks from the first axes, and puts those of the indices first.
  Wire gather_together(const Wire& x) {
    const Wire shape = b_.add("Shape", {std::accumulate(picks_.begin() + 1, picks_.end(), picks_[0],
                                                        [&](const Wire& sum, const Wire& pick) {
                                                          return b_.add("Add", {sum, pick});
                                                        })});
    Wires columns;
    for (const Wire& pick : picks_) {
      columns.push_back(b_.add("Unsqueeze", {b_.add("Expand", {pick, shape}), b_.integers({-1})}));
    }
    Dims order = picked_;
    for (int axis = 0; axis < s_[0].rank() + std::ssize(added_); ++axis) {
      if (std::ranges::count(picked_, axis) == 0) {
        order.push_back(axis);
      }
    }
    const Wire found =
        b_.add("GatherND", {transposed(b_, x, order), b_.add("Concat", columns, {{"axis", -1}})});
    Dims back(index_rank_ + order.size() - picked_.size());
    std::iota(back.begin(), back.end(), 0);
    if (adjacent_) {
      std::rotate(back.begin(), back.begin() + index_rank_,
                  back.begin() + index_rank_ + picked_[0]);
    }
    return transposed(b_, found, back);
  }

  Builder& b_;
  const Step& s_;
  Values numbers_;
  int next_number_ = 0;
  int next_tensor_;
  bool has_tensors_;
  int axis_ = 0;

  Values starts_;
  Values stops_;
  Values steps_;
  Dims sliced_;
  /// These two count the new axes among the others.
  Dims added_;
  Dims picked_;
  Wires picks_;
  int index_rank_ = 0;
  bool adjacent_ = true;
  bool picked_last_ = false;
};

Wire subscripts(Builder& b, const Step& s, const Wire& x, int first) {
  return SubscriptWriter(b, s, first).write(x);
}

Writer reading(Selector select) {
  return [=](Builder& b, const Step& s) { return Wires{select(b, s, s[0], 1)}; };
}

// Selecting from a tensor of each element's position shows where the values go.
Writer writing(Selector select, bool adds) {
  return [=](Builder& b, const Step& s) -> Wires {
    const auto reshaped = [&](const Wire& x) {
      return b.add("Reshape", {x, shape_of(b, s[0])}, {{"allowzero", 1}});
    };
    const auto flat = [&](const Wire& x) { return b.add("Reshape", {x, b.integers({-1})}); };
    const Wire positions = b.add("Range", {b.number(0), b.add("Size", {s[0]}), b.number(1)});
    const Wire places = select(b, s, reshaped(positions), 2);
    const DType dtype = adds ? wrapping_dtype(compute_dtype(s.dtype())) : s.dtype();
    const Wire values = b.add("Expand", {b.cast(s[1], dtype), b.add("Shape", {places})});
    return {
        reshaped(b.add("ScatterElements", {flat(b.cast(s[0], dtype)), flat(places), flat(values)},
                       {{"reduction", adds ? "add" : "none"}}))};
  };
}

/// The first input of `s`, with `end` for each negative number, so that a `Gather` refuses it.
Wire without_negatives(Builder& b, const Step& s, const Wire& end) {
  const Wire ids = b.cast(s[0], end.dtype);
  return b.add("Where", {b.add("Less", {ids, b.number(0, end.dtype)}), end, ids});
}

Wire range_to(Builder& b, const Wire& end) {
  return b.add("Range", {b.number(0), end, b.number(1)});
}

/// The first input of `s`, by way of a lookup that fails unless it is from 0 up to `end`.
Wire checked(Builder& b, const Step& s, const Wire& end) {
  return b.add("Gather", {range_to(b, end), without_negatives(b, s, end)});
}

Wires check_lengths_row(Builder& b, const Step& s) {
  return {checked(b, s, b.add("Add", {s.sizes(b, "last")[0], b.number(1)}))};
}

// The lookup that follows an embedding's check fails at the upper end by itself. A narrow dtype
// cannot hold that end, though.
Wires check_ids_row(Builder& b, const Step& s) {
  if (s.dtype() != DType::int64 && s.dtype() != DType::int32) {
    return check_lengths_row(b, s);
  }
  return {without_negatives(b, s, b.number(iinfo(s.dtype()).max, s.dtype()))};
}

Wires one_hot_row(Builder& b, const Step& s) {
  const Wire classes = s.sizes(b, "classes")[0];
  const Wire column = b.add("Unsqueeze", {checked(b, s, classes), b.integers({-1})});
  return {b.add("Equal", {column, range_to(b, classes)})};
}

Wires nonzero_row(Builder& b, const Step& s) {
  const Wire all = b.add("NonZero", {s[0]});
  Wires coordinates;
  for (int axis = 0; axis < s[0].rank(); ++axis) {
    coordinates.push_back(b.add("Gather", {all, b.number(axis)}));
  }
  return coordinates;
}

}  // namespace

Rows indexing_rows() {
  constexpr bool adds = true;
  return {
      {"add_by_tensors", writing(subscripts, adds)},
      {"assign", writing(subscripts, !adds)},
      {"assign_by_tensors", writing(subscripts, !adds)},
      {"check_ids", check_ids_row},
      {"check_lengths", check_lengths_row},
      {"index", reading(subscripts)},
      {"index_add", writing(slices, adds)},
      {"index_by_tensors", reading(subscripts)},
      {"nonzero", nonzero_row},
      {"one_hot", one_hot_row},
      {"scatter_add", writing(elements, adds)},
      {"take", reading(slices)},
      {"take_along_axis", reading(elements)},
  };
}

}  // namespace glueball::onnx::exporting
