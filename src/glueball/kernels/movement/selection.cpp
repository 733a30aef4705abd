#include "glueball/kernels/movement/selection.h"

#include <array>
#include <cstring>

#include "glueball/base/parallel.h"

namespace glueball::kernels {
namespace {

// Fewer elements than this are not worth waking a thread for.
constexpr std::int64_t elements_per_task = 1 << 15;
// Threads that share the innermost axis get pieces this long, so that they share few cache lines.
constexpr std::int64_t shortest_piece = 64;
// An outer axis this long has enough positions to keep the threads evenly busy.
constexpr std::int64_t ample_extent = 32;
// Looked-up places are worked out in batches that stay in L1.
constexpr std::int64_t batch = 256;

/// Items along the innermost axis, and their places in the array.
struct Row {
  std::byte* array;
  std::byte* items;
  std::int64_t array_stride;
  std::int64_t item_stride;
  std::int64_t length;
  /// If not null, these stand for the multiples of `array_stride`.
  const std::int64_t* places;
};

enum class Move : std::uint8_t { read, write, add };

template <Move move, class T>
void move_element(T& element, T& item) {
  if constexpr (move == Move::read) {
    item = element;
  } else if constexpr (move == Move::write) {
    element = item;
  } else {
    element = static_cast<T>(element + item);
  }
}

// The compiler vectorises a loop of fixed length over arrays that cannot overlap.
template <class T>
void add_adjacent(T* __restrict sums, T* __restrict items, std::int64_t length) {
  constexpr std::int64_t block = 16;
  for (; length >= block; length -= block, sums += block, items += block) {
#pragma GCC unroll 4
    for (std::int64_t i = 0; i < block; ++i) {
      move_element<Move::add>(sums[i], items[i]);
    }
  }
  for (std::int64_t i = 0; i < length; ++i) {
    move_element<Move::add>(sums[i], items[i]);
  }
}

template <Move move, class T>
void move_row(Row row) {
  T* array = reinterpret_cast<T*>(row.array);
  T* items = reinterpret_cast<T*>(row.items);
  if (row.places != nullptr) {
    for (std::int64_t i = 0; i < row.length; ++i) {
      move_element<move>(array[row.places[i]], items[i * row.item_stride]);
    }
  } else if (row.array_stride != 1 || row.item_stride != 1) {
    for (std::int64_t i = 0; i < row.length; ++i) {
      move_element<move>(array[i * row.array_stride], items[i * row.item_stride]);
    }
  } else if constexpr (move == Move::add) {
    add_adjacent(array, items, row.length);
  } else {
    std::memcpy(move == Move::read ? items : array, move == Move::read ? array : items,
                row.length * sizeof(T));
  }
}

using RowFunction = void (*)(Row);

template <Move move>
RowFunction row_function(DType dtype) {
  if constexpr (move == Move::add) {
    if (dtype == DType::boolean) {
      return move_row<move, bool>;
    }
    if (is_floating(dtype)) {
      return dtype == DType::float32 ? move_row<move, float> : move_row<move, double>;
    }
  }
  constexpr std::array by_size = {move_row<move, std::uint8_t>, move_row<move, std::uint16_t>,
                                  move_row<move, std::uint32_t>, move_row<move, std::uint64_t>};
  return by_size[__builtin_ctzll(size_of(dtype))];
}

/// One number for each operand: the array, the items, and then each lookup's indices.
using PerOperand = SmallVector<std::int64_t, 4>;
constexpr int in_array = 0;
constexpr int in_items = 1;
constexpr int in_lookups = 2;

struct Axis {
  std::int64_t extent;
  PerOperand strides;

  bool continues_into(const Axis& inner) const {
    return std::equal(strides.begin(), strides.end(), inner.strides.begin(),
                      [&](std::int64_t a, std::int64_t b) { return a == b * inner.extent; });
  }
  void advance(PerOperand& position, std::int64_t steps) const {
    for (std::size_t i = 0; i < strides.size(); ++i) {
      position[i] += steps * strides[i];
    }
  }
};

using Axes = SmallVector<Axis, 4>;

// At least one, and as few as say the same.
Axes merged_axes(const Selection& selection, const Dims& item_strides) {
  Axes axes;
  for (std::size_t i = 0; i < selection.extents.size(); ++i) {
    if (selection.extents[i] > 1) {
      axes.push_back({selection.extents[i], {selection.strides[i], item_strides[i]}});
      for (const Lookup& lookup : selection.lookups) {
        axes.back().strides.push_back(lookup.steps[i]);
      }
    }
  }
  // Only a lookup can make a place repeat, so without one the memory may dictate the order.
  if (selection.lookups.empty()) {
    std::sort(axes.begin(), axes.end(), [](const Axis& a, const Axis& b) {
      return std::abs(a.strides[in_array]) > std::abs(b.strides[in_array]);
    });
  }
  for (std::size_t i = axes.size(); i-- > 1;) {
    if (axes[i - 1].continues_into(axes[i])) {
      axes[i].extent *= axes[i - 1].extent;
      axes.erase(&axes[i - 1]);
    }
  }
  if (axes.empty()) {
    axes.push_back({1, PerOperand(in_lookups + selection.lookups.size(), 0)});
  }
  return axes;
}

/// Moves every element of a box, in row-major order.
struct Walk {
  const Selection& selection;
  RowFunction move;
  std::int64_t element_size;
  std::byte* array;
  std::byte* items;

  void box(const Axis* axis, const Axis* innermost, PerOperand& position) const {
    if (axis == innermost) {
      row(*axis, position);
      return;
    }
    for (std::int64_t i = 0; i < axis->extent; ++i) {
      box(axis + 1, innermost, position);
      axis->advance(position, 1);
    }
    axis->advance(position, -axis->extent);
  }

  void row(const Axis& axis, const PerOperand& position) const {
    Row row = {array + position[in_array] * element_size,
               items + position[in_items] * element_size,
               axis.strides[in_array],
               axis.strides[in_items],
               axis.extent,
               nullptr};
    bool scattered = false;
    for (std::size_t k = 0; k < selection.lookups.size(); ++k) {
      if (axis.strides[in_lookups + k] == 0) {
        row.array += place(selection.lookups[k], position[in_lookups + k]) * element_size;
      } else {
        scattered = true;
      }
    }
    scattered ? scattered_row(row, axis, position) : move(row);
  }

  void scattered_row(Row row, const Axis& axis, const PerOperand& position) const {
    std::array<std::int64_t, batch> places;
    row.places = places.data();
    for (std::int64_t first = 0; first < axis.extent; first += batch) {
      row.length = std::min(batch, axis.extent - first);
      for (std::int64_t i = 0; i < row.length; ++i) {
        places[i] = (first + i) * row.array_stride;
      }
      for (std::size_t k = 0; k < selection.lookups.size(); ++k) {
        const std::int64_t step = axis.strides[in_lookups + k];
        for (std::int64_t i = 0; i < row.length && step != 0; ++i) {
          places[i] += place(selection.lookups[k], position[in_lookups + k] + (first + i) * step);
        }
      }
      move(row);
      row.items += row.length * row.item_stride * element_size;
    }
  }

  static std::int64_t place(const Lookup& lookup, std::int64_t i) {
    const std::int64_t index = lookup.indices[i];
    return (index < 0 ? index + lookup.size : index) * lookup.stride;
  }
};

// The axis that threads share out, or -1. Writers may only share one that moves through the array:
// then no two of them reach the same place, and each place gets its items in row-major order.
int shared_axis(const Axes& axes, Move move) {
  int best = -1;
  for (int i = 0; i < std::ssize(axes) && (best < 0 || axes[best].extent < ample_extent); ++i) {
    const bool allowed = move == Move::read || axes[i].strides[in_array] != 0;
    if (allowed && (best < 0 || axes[i].extent > axes[best].extent)) {
      best = i;
    }
  }
  return best;
}

template <Move move>
Walk make_walk(const Selection& selection, DType dtype, const std::byte* array,
               const std::byte* items) {
  return {selection, row_function<move>(dtype), size_of(dtype), const_cast<std::byte*>(array),
          const_cast<std::byte*>(items)};
}

void run(const Walk& walk, Move move, const Dims& item_strides) {
  const std::int64_t count = product(walk.selection.extents);
  if (count == 0) {
    return;
  }
  const Axes axes = merged_axes(walk.selection, item_strides);
  PerOperand origin(axes[0].strides.size(), 0);
  origin[in_array] = walk.selection.offset;
  const int shared = count > elements_per_task ? shared_axis(axes, move) : -1;
  if (shared < 0) {
    walk.box(axes.begin(), &axes.back(), origin);
    return;
  }
  const std::int64_t extent = axes[shared].extent;
  const std::int64_t grain = std::max(ceil_div(elements_per_task, count / extent),
                                      shared + 1 == std::ssize(axes) ? shortest_piece : 1);
  parallel_ranges(extent, grain, [&](std::int64_t first, std::int64_t last) {
    Axes part = axes;
    PerOperand position = origin;
    part[shared].extent = last - first;
    part[shared].advance(position, first);
    walk.box(part.begin(), &part.back(), position);
  });
}

}  // namespace

void gather(const Selection& selection, DType dtype, const std::byte* array, std::byte* items,
            const Dims& item_strides) {
  run(make_walk<Move::read>(selection, dtype, array, items), Move::read, item_strides);
}

void scatter(const Selection& selection, DType dtype, std::byte* array, const std::byte* items,
             const Dims& item_strides) {
  run(make_walk<Move::write>(selection, dtype, array, items), Move::write, item_strides);
}

void scatter_add(const Selection& selection, DType dtype, std::byte* array, const std::byte* items,
                 const Dims& item_strides) {
  run(make_walk<Move::add>(selection, dtype, array, items), Move::add, item_strides);
}

}  // namespace glueball::kernels
