#include "glueball/kernels/sequence/lstm.h"

#include <algorithm>

#include "glueball/base/memory.h"
#include "glueball/base/parallel.h"
#include "glueball/base/thread_limit.h"
#include "glueball/kernels/gemm/matmul.h"
#include "glueball/kernels/gemm/packed.h"
#include "glueball/kernels/gemm/product.h"
#include "glueball/kernels/gemm/schedule.h"
#include "glueball/kernels/highway_config.h"
#include "glueball/kernels/visit_float.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "glueball/kernels/sequence/lstm.cpp"
#include <hwy/foreach_target.h>

#include "glueball/kernels/math/hyperbolic-inl.h"
#include "glueball/kernels/vector_loop-inl.h"

HWY_BEFORE_NAMESPACE();
namespace glueball::kernels::HWY_NAMESPACE {
namespace {

using gemm::Range;

constexpr int gate_count = 4;

// A task has all the gates of these units. A thread takes the same tasks in every step, so its
// share of the weights stays in its cache.
constexpr std::int64_t task_units = 64;
// The gates of this many samples are still in L2 when the cell reads them.
constexpr std::int64_t task_rows = 16 * gemm::tile_rows;
// A thread that reads all the weights in each step needs a sample for each so many bytes of them,
// since more of them come from further off. A task's worth of samples pays for any distance.
constexpr std::int64_t weight_bytes_per_sample = 64 << 10;

/// The index of the step that is taken after `taken` others.
std::int64_t step_at(const Lstm& lstm, std::int64_t taken) {
  return lstm.reverse ? lstm.steps - 1 - taken : taken;
}

bool is_real(const Lstm& lstm, std::int64_t step, std::int64_t row) {
  return lstm.is_real == nullptr || lstm.is_real[step * lstm.batch + row];
}

int threads_for(const Lstm& lstm, std::int64_t rows) {
  return gemm::threads_for(gemm::product_cost(rows, lstm.units, gate_count * lstm.units));
}

/// Calls `run(rows)` for groups of samples that cover the batch. Samples are independent, so a
/// thread with a group of its own waits for no other between steps. But it reads all the weights in
/// each step, which takes enough samples to pay for. With fewer, `run` shares out each step.
template <class T>
void for_each_group(const Lstm& lstm, FunctionRef<void(Range)> run) {
  const int threads = threads_for(lstm, lstm.steps * lstm.batch);
  const std::int64_t bytes = gate_count * lstm.units * lstm.units * std::int64_t{sizeof(T)};
  const std::int64_t least_rows = std::min(ceil_div(bytes, weight_bytes_per_sample), task_rows);
  if (threads == 1 || lstm.batch < threads * least_rows) {
    run({0, lstm.batch});
    return;
  }
  const gemm::Cut groups = {lstm.batch, 1, threads};
  parallel_for(groups.count, [&](std::int64_t i) {
    const ThreadLimit alone(1);
    run(groups[i]);
  });
}

/// Asks for `count` elements in each of `rows` rows. Those of a sequence are too short and too far
/// apart for the processor to foresee.
template <class T>
void prefetch_rows(const T* first, gemm::Axis rows, std::int64_t count) {
  for (std::int64_t row = 0; row < rows.extent; ++row) {
    for (std::int64_t i = 0; i < count; i += block_alignment / sizeof(T)) {
      __builtin_prefetch(first + row * rows.stride + i, 0, 2);
    }
  }
}

/// The state after `taken` steps, from the first state and the sequence of the others.
template <class T>
const T* state_after(const Lstm& lstm, std::int64_t taken, const void* first, const void* others) {
  return taken == 0 ? elements<T>(first)
                    : elements<T>(others) + step_at(lstm, taken - 1) * lstm.batch * lstm.units;
}

template <class T>
class Forward {
 public:
  Forward(const Lstm& lstm, const void* inputs, const void* first_hidden,
          const LstmResults<void*, void*>& out)
      : lstm_(lstm),
        inputs_(elements<T>(inputs)),
        first_hidden_(first_hidden),
        out_(out),
        packed_(weights(0, {0, lstm.units}), {gate_count, lstm.units * lstm.gate_stride},
                panel_width_, lstm.packs) {}

  void run() const {
    for_each_group<T>(lstm_, [&](Range group) { run_steps(group); });
    const std::int64_t size = lstm_.batch * lstm_.units;
    std::copy_n(hidden_after(lstm_.steps), size, elements<T>(out_.last_hidden));
    std::copy_n(memory_after(lstm_.steps), size, elements<T>(out_.last_memory));
  }

 private:
  void run_steps(Range group) const {
    const int threads = threads_for(lstm_, group.count);
    const gemm::Cut units = gemm::Cut::at_most(task_units, lstm_.units, panel_width_);
    gemm::Cut rows = gemm::Cut::at_most(task_rows, group.count, gemm::tile_rows);
    while (!gemm::balanced(units.count * rows.count, threads) && rows.divisible()) {
      ++rows.count;
    }
    const std::int64_t tasks = units.count * rows.count;
    for (std::int64_t taken = 0; taken < lstm_.steps; ++taken) {
      parallel_ranges(tasks, threads > 1 ? 1 : tasks, [&](std::int64_t first, std::int64_t last) {
        for (std::int64_t task = first; task < last; ++task) {
          const Range part = rows[task % rows.count];
          advance(taken, {group.first + part.first, part.count}, units[task / rows.count]);
        }
      });
    }
  }

  const T* hidden_after(std::int64_t taken) const {
    return state_after<T>(lstm_, taken, first_hidden_, out_.hidden);
  }
  const T* memory_after(std::int64_t taken) const {
    return state_after<T>(lstm_, taken, lstm_.first_memory, out_.memory);
  }

  /// The matrix from the hidden state to `units` of one gate.
  gemm::Matrix<T> weights(int gate, Range units) const {
    return {elements<T>(lstm_.weight) + (gate * lstm_.units + units.first) * lstm_.gate_stride,
            {{lstm_.units, lstm_.unit_stride}},
            {{units.count, lstm_.gate_stride}}};
  }

  void advance(std::int64_t taken, Range rows, Range units) const {
    const std::int64_t width = lstm_.units;
    const std::int64_t first_row = step_at(lstm_, taken) * lstm_.batch + rows.first;
    for (int gate = 0; gate < gate_count; ++gate) {
      gemm::Product<T> product = {
          .left = {hidden_after(taken) + rows.first * width, {{rows.count, width}}, {{width, 1}}},
          .right = weights(gate, units),
          .packed = packed_[gate],
          .out = elements<T>(out_.gates),
          .first = (first_row * gate_count + gate) * width + units.first,
          .out_rows = {{rows.count, gate_count * width}}};
      product.packed.data += units.first / panel_width_ * product.packed.stride;
      prefetch_rows(inputs_ + product.first, product.out_rows[0], units.count);
      gemm::multiply(product, {0, width}, 1);
    }
    for (std::int64_t row = rows.first; row < rows.first + rows.count; ++row) {
      update(taken, row, units);
    }
  }

  /// The cell, which finds the hidden state's part of the gates in their place.
  void update(std::int64_t taken, std::int64_t row, Range units) const {
    const std::int64_t width = lstm_.units;
    const std::int64_t step = step_at(lstm_, taken);
    const std::int64_t start = (step * lstm_.batch + row) * width;
    const T* const inputs = inputs_ + gate_count * start + units.first;
    T* const gates = elements<T>(out_.gates) + gate_count * start + units.first;
    T* const hidden = elements<T>(out_.hidden) + start + units.first;
    T* const memory = elements<T>(out_.memory) + start + units.first;
    const T* const last_memory = memory_after(taken) + row * width + units.first;
    if (!is_real(lstm_, step, row)) {
      std::copy_n(hidden_after(taken) + row * width + units.first, units.count, hidden);
      std::copy_n(last_memory, units.count, memory);
      for (int gate = 0; gate < gate_count; ++gate) {
        std::fill_n(gates + gate * width, units.count, T{0});
      }
      return;
    }
    // Short loops let the processor overlap the long chains of several vectors.
    const hn::ScalableTag<T> d;
    for (std::int64_t first = 0; first < gate_count * width; first += width) {
      for_each_vector<T>(units.count, [&](std::int64_t i, auto part) HWY_ATTR {
        const VectorOf<T> sum = part.load(gates + first + i) + part.load(inputs + first + i);
        part.store(first == 2 * width ? tanh(d, sum) : sigmoid(d, sum), gates + first + i);
      });
    }
    for_each_vector<T>(units.count, [&](std::int64_t i, auto part) HWY_ATTR {
      const VectorOf<T> added = part.load(gates + i) * part.load(gates + 2 * width + i);
      const VectorOf<T> next = part.load(gates + width + i) * part.load(last_memory + i) + added;
      part.store(next, memory + i);
      part.store(part.load(gates + 3 * width + i) * tanh(d, next), hidden + i);
    });
  }

  const Lstm& lstm_;
  const T* inputs_;
  const void* first_hidden_;
  const LstmResults<void*, void*>& out_;
  std::int64_t panel_width_ = gemm::block_kernels<T>().panel_width;
  gemm::Packed<T> packed_;
};

/// Part of one row of a `StridedSequence`.
template <class T>
class StridedRow {
 public:
  StridedRow(const StridedSequence& sequence, std::int64_t step, std::int64_t row,
             std::int64_t unit)
      : data_(elements<T>(sequence.data) + step * sequence.step_stride + row * sequence.row_stride +
              unit * sequence.unit_stride),
        uniform_(sequence.unit_stride == 0) {}

  template <class Part>
  HWY_INLINE VectorOf<T> load(Part part, std::int64_t i) const {
    return uniform_ ? splat(*data_) : part.load(data_ + i);
  }

 private:
  const T* data_;
  bool uniform_;
};

/// The arrays for the first state's gradients hold those of the state that the pass has reached.
template <class T>
class Backward {
 public:
  Backward(const Lstm& lstm, const LstmGradients& arrays) : lstm_(lstm), arrays_(arrays) {}

  void run() const {
    const std::int64_t size = lstm_.batch * lstm_.units;
    std::copy_n(elements<T>(arrays_.given.last_hidden), size, elements<T>(arrays_.first_hidden));
    std::copy_n(elements<T>(arrays_.given.last_memory), size, elements<T>(arrays_.first_memory));
    PackCache own_packs;
    PackCache& packs = lstm_.packs != nullptr ? *lstm_.packs : own_packs;
    for_each_group<T>(lstm_, [&](Range group) { run_steps(group, packs); });
  }

 private:
  // Each step's cell is the epilogue of the product that brings it the next step's gradient.
  void run_steps(Range group, PackCache& packs) const {
    const std::int64_t width = gate_count * lstm_.units;
    for (std::int64_t i = 0; lstm_.steps > 0 && i < group.count; ++i) {
      differentiate(lstm_.steps - 1, group.first + i, {0, lstm_.units});
    }
    const Buffer product(group.count * lstm_.units * sizeof(T));
    for (std::int64_t taken = lstm_.steps; taken-- > 0;) {
      const auto epilogue = [&](const Patch& patch) {
        go_on(taken, group, product.data<T>(), patch);
      };
      const std::int64_t first_row = step_at(lstm_, taken) * lstm_.batch + group.first;
      const T* slopes = elements<T>(arrays_.inputs) + first_row * width;
      gemm::matmul<T>({.left = {slopes, {{group.count, width}}, {{width, 1}}},
                       .right = {elements<T>(lstm_.weight),
                                 {{width, lstm_.gate_stride}},
                                 {{lstm_.units, lstm_.unit_stride}}},
                       .out = product.data<T>(),
                       .epilogue = epilogue,
                       .cache = &packs});
    }
  }

  /// Takes a `patch` of what one step passes to the hidden state before it, into the step before.
  void go_on(std::int64_t taken, Range group, const T* product, const Patch& patch) const {
    T* const to_hidden = elements<T>(arrays_.first_hidden) + group.first * lstm_.units;
    for (std::int64_t run = 0; run < patch.rows; ++run) {
      std::int64_t first = patch.first + run * patch.pitch;
      for (const std::int64_t end = first + patch.columns; first < end;) {
        const std::int64_t row = group.first + first / lstm_.units;
        const std::int64_t unit = first % lstm_.units;
        const Range units = {unit, std::min(end - first, lstm_.units - unit)};
        if (is_real(lstm_, step_at(lstm_, taken), row)) {
          std::copy_n(product + first, units.count, to_hidden + first);
        }
        if (taken > 0) {
          prefetch_cell(taken - 1, std::min(row + 2, group.first + group.count - 1), units);
          differentiate(taken - 1, row, units);
        }
        first += units.count;
      }
    }
  }

  /// Asks for the sequences that `differentiate` will touch.
  void prefetch_cell(std::int64_t taken, std::int64_t row, Range units) const {
    const std::int64_t width = lstm_.units;
    const std::int64_t step = step_at(lstm_, taken);
    const std::int64_t gates = (step * lstm_.batch + row) * gate_count * width + units.first;
    prefetch_rows(elements<T>(arrays_.gates) + gates, {gate_count, width}, units.count);
    prefetch_rows(elements<T>(arrays_.inputs) + gates, {gate_count, width}, units.count);
    const T* const last_memory = state_after<T>(lstm_, taken, lstm_.first_memory, arrays_.memory);
    prefetch_rows(last_memory + row * width + units.first, {}, units.count);
  }

  // It rounds just as `unroll_backwards` in ops/lstm.cpp does.
  void differentiate(std::int64_t taken, std::int64_t row, Range units) const {
    const std::int64_t width = lstm_.units;
    const std::int64_t step = step_at(lstm_, taken);
    const std::int64_t start = (step * lstm_.batch + row) * width;
    const std::int64_t place = row * width + units.first;
    const T* const gates = elements<T>(arrays_.gates) + gate_count * start + units.first;
    const T* const memory = elements<T>(arrays_.memory) + start + units.first;
    const T* const last_memory =
        state_after<T>(lstm_, taken, lstm_.first_memory, arrays_.memory) + place;
    T* const slopes = elements<T>(arrays_.inputs) + gate_count * start + units.first;
    T* const to_hidden = elements<T>(arrays_.first_hidden) + place;
    T* const to_memory = elements<T>(arrays_.first_memory) + place;
    const StridedRow<T> given_hidden(arrays_.given.hidden, step, row, units.first);
    const StridedRow<T> given_memory(arrays_.given.memory, step, row, units.first);
    const StridedRow<T> given_gates(arrays_.given.gates, step, row, units.first);
    const bool real = is_real(lstm_, step, row);
    for_each_vector<T>(units.count, [&](std::int64_t i, auto part) HWY_ATTR {
      using V = VectorOf<T>;
      const V one = splat<T>(1);
      const V admit = part.load(gates + i);
      const V keep = part.load(gates + width + i);
      const V candidate = part.load(gates + 2 * width + i);
      const V show = part.load(gates + 3 * width + i);
      const V squashed = tanh(hn::ScalableTag<T>(), part.load(memory + i));
      const V dh = given_hidden.load(part, i) + part.load(to_hidden + i);
      const V carried = given_memory.load(part, i) + part.load(to_memory + i);
      const V dc = carried + dh * show * (one - squashed * squashed);
      const auto set_slope = [&](std::int64_t gate, V from_cell, V derivative) HWY_ATTR {
        const V slope = (given_gates.load(part, gate * width + i) + from_cell) * derivative;
        part.store(real ? slope : splat<T>(0), slopes + gate * width + i);
      };
      set_slope(0, dc * candidate, admit * (one - admit));
      set_slope(1, dc * part.load(last_memory + i), keep * (one - keep));
      set_slope(2, dc * admit, one - candidate * candidate);
      set_slope(3, dh * squashed, show * (one - show));
      part.store(dh, to_hidden + i);
      part.store(real ? dc * keep : carried, to_memory + i);
    });
  }

  const Lstm& lstm_;
  const LstmGradients& arrays_;
};

}  // namespace

void run_lstm(const Lstm& lstm, const void* inputs, const void* first_hidden,
              const LstmResults<void*, void*>& out) {
  visit_float(lstm.dtype, [&]<class T>(T) { Forward<T>(lstm, inputs, first_hidden, out).run(); });
}

void lstm_gradients(const Lstm& lstm, const LstmGradients& arrays) {
  visit_float(lstm.dtype, [&]<class T>(T) { Backward<T>(lstm, arrays).run(); });
}

}  // namespace glueball::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace glueball::kernels {

HWY_EXPORT(run_lstm);
HWY_EXPORT(lstm_gradients);

void lstm(const Lstm& lstm, const void* inputs, const void* first_hidden,
          const LstmResults<void*, void*>& out) {
  HWY_DYNAMIC_DISPATCH(run_lstm)(lstm, inputs, first_hidden, out);
}

void lstm_gradients(const Lstm& lstm, const LstmGradients& arrays) {
  HWY_DYNAMIC_DISPATCH(lstm_gradients)(lstm, arrays);
}

}  // namespace glueball::kernels
#endif
