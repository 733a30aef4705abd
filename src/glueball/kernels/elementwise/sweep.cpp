#include "glueball/kernels/elementwise/sweep.h"

#include <algorithm>
#include <array>
#include <span>

#include "glueball/kernels/highway_config.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "glueball/kernels/elementwise/sweep.cpp"
#include <hwy/foreach_target.h>

#include "glueball/kernels/vector_loop-inl.h"

HWY_BEFORE_NAMESPACE();
namespace glueball::kernels::HWY_NAMESPACE {
namespace {

using V = VectorOf<float>;

// Eight vectors pay for the choice of each move, and fit the registers of every target.
constexpr int vectors = 8;
constexpr std::int64_t lanes = lanes_of<float>;
static_assert(Sweep::stride % (vectors * lanes) == 0);

template <class Body>
HWY_INLINE void for_each_register(const Body& body) {
#pragma GCC unroll 8
  for (int j = 0; j < vectors; ++j) {
    body(j);
  }
}

// While the divider is busy, the processor does not look far enough ahead by itself.
HWY_INLINE void prefetch(const float* data) {
  constexpr std::int64_t distance = 2 * Sweep::stride;
  constexpr std::int64_t cache_line = 64 / sizeof(float);
#pragma GCC unroll 8
  for (std::int64_t i = 0; i < vectors * lanes; i += cache_line) {
    __builtin_prefetch(data + distance + i);
  }
}

HWY_INLINE void make_move(const Sweep::Move& move, std::int64_t first, std::array<V, vectors>& x) {
  const WholeVector<float> whole;
  float* const data = move.data + (move.extent == Sweep::Extent::array ? first : 0);
  const auto combine = [&](auto function) HWY_ATTR {
    if (move.factor != nullptr) {
      const V factor = splat(*move.factor);
      for_each_register([&](int j) HWY_ATTR {
        x[j] = function(x[j], hn::Mul(whole.load(data + j * lanes), factor));
      });
    } else if (move.extent == Sweep::Extent::number) {
      const V y = splat(*data);
      for_each_register([&](int j) HWY_ATTR { x[j] = function(x[j], y); });
    } else if (move.extent == Sweep::Extent::none) {
      for_each_register([&](int j) HWY_ATTR { x[j] = function(x[j], x[j]); });
    } else {
      for_each_register([&](int j)
                            HWY_ATTR { x[j] = function(x[j], whole.load(data + j * lanes)); });
    }
  };
  switch (move.action) {
    case Sweep::Action::load:
      return combine([](V /*a*/, V b) HWY_ATTR { return b; });
    case Sweep::Action::store:
      return for_each_register([&](int j) HWY_ATTR { whole.store(x[j], data + j * lanes); });
    case Sweep::Action::add:
      return combine([](V a, V b) HWY_ATTR { return hn::Add(a, b); });
    case Sweep::Action::subtract:
      return combine([](V a, V b) HWY_ATTR { return hn::Sub(a, b); });
    case Sweep::Action::subtract_from:
      return combine([](V a, V b) HWY_ATTR { return hn::Sub(b, a); });
    case Sweep::Action::multiply:
      return combine([](V a, V b) HWY_ATTR { return hn::Mul(a, b); });
    case Sweep::Action::divide:
      return combine([](V a, V b) HWY_ATTR { return hn::Div(a, b); });
    case Sweep::Action::divide_into:
      return combine([](V a, V b) HWY_ATTR { return hn::Div(b, a); });
    case Sweep::Action::sqrt:
      return for_each_register([&](int j) HWY_ATTR { x[j] = hn::Sqrt(x[j]); });
  }
}

}  // namespace

HWY_FLATTEN void run_moves(std::span<const Sweep::Move> moves, std::int64_t first,
                           std::int64_t last) {
  std::array<V, vectors> x;
  for_each_register([&](int j) HWY_ATTR { x[j] = splat(0.0F); });
  for (; first < last; first += vectors * lanes) {
    for (const Sweep::Move& move : moves) {
      if (move.prefetches) {
        prefetch(move.data + first);
      }
      make_move(move, first, x);
    }
  }
}

}  // namespace glueball::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace glueball::kernels {

HWY_EXPORT(run_moves);

namespace {

/// What stands for an opcode if the latest result is its first operand, and if it is its second.
struct Rule {
  Opcode opcode;
  Sweep::Action direct;
  Sweep::Action swapped;
};

constexpr std::array<Rule, 5> rules = {{
    {Opcode::multiply, Sweep::Action::multiply, Sweep::Action::multiply},
    {Opcode::add, Sweep::Action::add, Sweep::Action::add},
    {Opcode::subtract, Sweep::Action::subtract, Sweep::Action::subtract_from},
    {Opcode::divide, Sweep::Action::divide, Sweep::Action::divide_into},
    {Opcode::sqrt, Sweep::Action::sqrt, Sweep::Action::sqrt},
}};

}  // namespace

void Sweep::add_move(Action action, const Value& operand) {
  const bool in_registers = operand.term == latest_ && action != Action::store;
  const bool is_new = std::ranges::find(moves_, operand.data, &Move::data) == moves_.end();
  moves_.push_back({.action = action,
                    .extent = in_registers ? Extent::none : operand.extent,
                    .prefetches = is_new && operand.extent == Extent::array,
                    .data = operand.data,
                    .factor = in_registers ? nullptr : operand.factor});
}

bool Sweep::defer_product(const Value& result, const Value& elements, const Value& factor) {
  if (result.extent != Extent::none || factor.extent != Extent::number ||
      elements.term == latest_ || elements.factor != nullptr) {
    return false;
  }
  deferred_ = {result.term, elements.extent, elements.data, factor.data};
  return true;
}

bool Sweep::append(Opcode opcode, const Value& result, Value a, Value b) {
  const auto* rule = std::ranges::find(rules, opcode, &Rule::opcode);
  if (rule == rules.end()) {
    return false;
  }
  a = a.term == deferred_.term ? deferred_ : a;
  b = b.term == deferred_.term ? deferred_ : b;
  if (opcode == Opcode::multiply && (defer_product(result, a, b) || defer_product(result, b, a))) {
    return true;
  }
  const bool swapped = a.term != latest_ && b.term == latest_;
  if (a.term != latest_ && !swapped) {
    add_move(Action::load, a);
    latest_ = a.term;
  }
  add_move(swapped ? rule->swapped : rule->direct, swapped ? a : b);
  latest_ = result.term;
  if (result.extent != Extent::none) {
    add_move(Action::store, result);
  }
  return true;
}

void Sweep::finish() {
  for (std::size_t i = moves_.size(); i-- > 0;) {
    const Move& move = moves_[i];
    if (move.action == Action::store && move.extent == Extent::scratch) {
      const Move* next = std::find_if(moves_.begin() + i + 1, moves_.end(), [&](const Move& later) {
        return later.data == move.data && later.extent == Extent::scratch;
      });
      if (next == moves_.end() || next->action == Action::store) {
        moves_.erase(&move);
      }
    }
  }
}

void Sweep::run(std::int64_t first, std::int64_t count) const {
  HWY_DYNAMIC_DISPATCH(run_moves)(moves_, first, first + count);
}

}  // namespace glueball::kernels
#endif
