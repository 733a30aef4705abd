#include "glueball/kernels/movement/sort.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <vector>

#include "glueball/base/dims.h"
#include "glueball/base/parallel.h"
#include "glueball/kernels/visit_element.h"

namespace glueball::kernels {
namespace {

// About 100 microseconds of sorting or searching.
constexpr std::int64_t elements_per_task = 2048;
// A heap beats a selection while few elements ever enter it.
constexpr std::int64_t length_per_heap_element = 16;

// An unsigned number in the order of the elements, so that one sort serves every dtype.
template <class T>
std::uint64_t key_of(const std::byte* element) {
  constexpr std::uint64_t sign = std::uint64_t{1} << 63;
  T value;
  std::memcpy(&value, element, sizeof(T));
  if constexpr (std::is_floating_point_v<T>) {
    if (std::isnan(value)) {
      return ~std::uint64_t{0};
    }
    const auto bits = std::bit_cast<std::uint64_t>(value == 0 ? 0.0 : double{value});
    return (bits & sign) != 0 ? ~bits : bits | sign;
  } else {
    return static_cast<std::uint64_t>(value) ^ (std::is_signed_v<T> ? sign : 0);
  }
}

using KeyFunction = std::uint64_t (*)(const std::byte*);

KeyFunction key_function(DType dtype) {
  KeyFunction function = nullptr;
  visit_element(dtype, [&]<class T>(T) { function = key_of<T>; });
  return function;
}

/// The position breaks ties, which makes any sort stable and its result unique.
struct Entry {
  std::uint64_t key;
  std::int64_t position;

  bool operator<(const Entry& other) const {
    return key != other.key ? key < other.key : position < other.position;
  }
};

void sort_front(std::vector<Entry>& line, std::int64_t kept) {
  const auto middle = line.begin() + kept;
  if (kept * length_per_heap_element <= std::ssize(line)) {
    std::partial_sort(line.begin(), middle, line.end());
  } else {
    std::nth_element(line.begin(), middle, line.end());
    std::sort(line.begin(), middle);
  }
}

}  // namespace

void sort(const Sorting& sorting, const std::byte* x, std::byte* values, std::int64_t* positions) {
  const KeyFunction key = key_function(sorting.dtype);
  const std::uint64_t reversal = sorting.descending ? ~std::uint64_t{0} : 0;
  const std::int64_t size = size_of(sorting.dtype);
  const std::int64_t inner = sorting.inner;
  const std::int64_t grain = ceil_div(elements_per_task, sorting.length);
  parallel_ranges(sorting.outer * inner, grain, [&](std::int64_t first, std::int64_t last) {
    std::vector<Entry> line(sorting.length);
    for (std::int64_t n = first; n < last; ++n) {
      const std::byte* from = x + (n / inner * sorting.length * inner + n % inner) * size;
      for (std::int64_t i = 0; i < sorting.length; ++i) {
        line[i] = {key(from + i * inner * size) ^ reversal, i};
      }
      sort_front(line, sorting.kept);
      std::int64_t to = n / inner * sorting.kept * inner + n % inner;
      for (std::int64_t i = 0; i < sorting.kept; ++i, to += inner) {
        positions[to] = line[i].position;
        std::memcpy(values + to * size, from + line[i].position * inner * size, size);
      }
    }
  });
}

void search_sorted(const Search& search, const std::byte* values, std::int64_t count,
                   std::int64_t* positions) {
  const KeyFunction key = key_function(search.dtype);
  const std::int64_t size = size_of(search.dtype);
  parallel_ranges(count, elements_per_task, [&](std::int64_t first, std::int64_t last) {
    for (std::int64_t i = first; i < last; ++i) {
      const std::uint64_t wanted = key(values + i * size);
      std::int64_t low = 0;
      for (std::int64_t high = search.length; low < high;) {
        const std::int64_t middle = (low + high) / 2;
        const std::uint64_t found = key(search.sorted + middle * size);
        if (found < wanted || (search.counts_equals && found == wanted)) {
          low = middle + 1;
        } else {
          high = middle;
        }
      }
      positions[i] = low;
    }
  });
}

}  // namespace glueball::kernels
