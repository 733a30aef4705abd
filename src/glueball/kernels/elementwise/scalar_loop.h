#pragma once

#include <array>
#include <cstring>
#include <utility>

#include "glueball/kernels/elementwise/loops.h"

namespace glueball::kernels {

/// How a bool is stored. Padding holds arbitrary bits, which a C++ bool may not.
using Flag = std::uint8_t;

/// The loop that applies `Function` to each element. Its signature gives the element types.
template <auto Function>
class ScalarLoop;

template <class Result, class... Operands, Result (*Function)(Operands...)>
class ScalarLoop<Function> {
 public:
  static void run(std::byte* out, const Source* sources, std::int64_t granules) {
    run(out, sources, granules, std::index_sequence_for<Operands...>());
  }

 private:
  template <class T>
  static T read(const Source& source, std::int64_t which, std::int64_t lane) {
    T value;
    std::memcpy(&value, source.data + which * source.step + lane * sizeof(T), sizeof(T));
    return value;
  }

  template <std::size_t... I>
  static void run(std::byte* out, const Source* sources, std::int64_t granules,
                  std::index_sequence<I...> /*operands*/) {
    const std::array<Source, sizeof...(I)> from = {sources[I]...};
    for (std::int64_t which = 0; which < granules; ++which) {
      // A local granule cannot alias the sources, so the compiler is free to vectorise.
      std::array<Result, granule> results;
      for (std::int64_t lane = 0; lane < granule; ++lane) {
        results[lane] = Function(read<Operands>(from[I], which, lane)...);
      }
      std::memcpy(out + which * sizeof(results), results.data(), sizeof(results));
    }
  }
};

/// That loop, as an entry of a table.
template <auto Function>
inline constexpr Loop scalar_loop = ScalarLoop<Function>::run;

}  // namespace glueball::kernels
