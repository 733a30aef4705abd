#include "glueball/ops/ctc.h"

#include <limits>

#include "glueball/kernels/lattice.h"
#include "glueball/ops/definition.h"
#include "glueball/ops/gather.h"
#include "glueball/ops/indexing.h"
#include "glueball/ops/math.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/padding.h"
#include "glueball/ops/precision.h"
#include "glueball/ops/reduction.h"
#include "glueball/ops/registry.h"
#include "glueball/ops/shape.h"
#include "glueball/ops/softmax.h"

// The forward algorithm of Graves and others (2006). Only the two recurrences over time are
// primitives, and each one's gradient is a recurrence again, so there are gradients of any order.

namespace glueball {
namespace {

using kernels::lattice_moves;

constexpr double infinity = std::numeric_limits<double>::infinity();

// The logarithm of a probability of zero. Unlike minus infinity it can be subtracted from itself,
// and float32 holds the sum of one for every frame.
constexpr double impossible = -1e25;

void check_ranks(const Layout& logits, const Layout& labels) {
  if (logits.rank() != 3 || labels.rank() != 2) {
    fail(
        "ctc_loss: takes logits of (batch, frames, classes) and labels of (batch, length), "
        "not {} and {}",
        logits.dims, labels.dims);
  }
}

/// Checks the arguments of `ctc_loss`, and gives the class of each state: the labels with a blank
/// around each, and then blanks. Its inputs are the logits, the labels and the two lengths.
struct States {
  static constexpr auto name = "ctc_states";
  static constexpr int inputs = 4;
  std::int64_t blank = -1;
  void fields(auto& field) { field("blank", blank); }

  std::int64_t blank_among(std::int64_t classes) const {
    return blank < 0 ? blank + classes : blank;
  }

  static std::span<const std::int64_t> read(Call& call, int i, std::string_view what,
                                            const Dims& dims) {
    if (!is_integer(call.input(i).dtype)) {
      fail<TypeError>("ctc_loss: the {} must be integers, not {}; convert them with astype", what,
                      call.input(i).dtype);
    }
    if (call.input(i).dims != dims) {
      fail("ctc_loss: logits of shape {} need {} of shape {}, not {}", call.input(0).dims, what,
           dims, call.input(i).dims);
    }
    call.require(i, Layout::dense(DType::int64, dims));
    return {reinterpret_cast<const std::int64_t*>(call.read(i)), std::size_t(product(dims))};
  }

  static std::span<const std::int64_t> read_lengths(Call& call, int i, std::string_view what,
                                                    std::int64_t most) {
    const auto lengths = read(call, i, what, {call.input(0).dims[0]});
    for (const std::int64_t length : lengths) {
      if (length < 0 || length > most) {
        fail<IndexError>("ctc_loss: the {} must be from 0 to {}, but one is {}", what, most,
                         length);
      }
    }
    return lengths;
  }

  void infer(Call& call) const {
    const Dims& logits = call.input(0).dims;
    check_ranks(call.input(0), call.input(1));
    const std::int64_t classes = logits[2];
    const std::int64_t width = call.input(1).dims[1];
    if (blank < -classes || blank >= classes) {
      fail("ctc_loss: the blank {} is not among the {} classes", blank, classes);
    }
    const auto labels = read(call, 1, "labels", {logits[0], width});
    read_lengths(call, 2, "input_lengths", logits[1]);
    const auto lengths = read_lengths(call, 3, "label_lengths", width);
    for (std::int64_t sample = 0; sample < logits[0]; ++sample) {
      for (const std::int64_t label : labels.subspan(sample * width, lengths[sample])) {
        if (label < 0 || label >= classes || label == blank_among(classes)) {
          fail<IndexError>(
              "ctc_loss: labels must be from 0 to {} and not the blank, {}, but sample {} has {}",
              classes - 1, blank_among(classes), sample, label);
        }
      }
    }
    call.output(DType::int64, {logits[0], 2 * width + 1});
  }

  void run(const KernelArguments& a) const {
    const Dims& dims = a.inputs[1].dims();
    const auto* labels = a.inputs[1].data<const std::int64_t>();
    const auto* lengths = a.inputs[3].data<const std::int64_t>();
    auto* states = a.outputs[0].data<std::int64_t>();
    std::fill_n(states, a.outputs[0].layout->count(), blank_among(a.inputs[0].dims()[2]));
    for (std::int64_t sample = 0; sample < dims[0]; ++sample) {
      for (std::int64_t i = 0; i < lengths[sample]; ++i) {
        states[sample * (2 * dims[1] + 1) + 2 * i + 1] = labels[sample * dims[1] + i];
      }
    }
  }
};

// Declares an output like input 0, and has the first `count` inputs reach the kernel as it does.
void declare_lattice(Call& call, int count) {
  const Layout& x = call.input(0);
  for (int i = 0; i < count; ++i) {
    if (x.rank() != 3 || call.input(i).dims != x.dims) {
      fail("{}: takes one shape of (batch, frames, states), not {} and {}", call.name(), x.dims,
           call.input(i).dims);
    }
    call.require(i, Layout::dense(real_dtype(x.dtype), x.dims));
  }
  call.output(real_dtype(x.dtype), x.dims);
}

kernels::Lattice lattice_of(const Array& x) {
  return {.dtype = x.dtype(), .batch = x.dims()[0], .frames = x.dims()[1], .states = x.dims()[2]};
}

// At each place, what `y` has a frame earlier and `move` states before.
Tensor predecessors(const Tensor& y, int move, double outside) {
  const Tensor padded = pad(y, {{0, 0}, {1, 0}, {move, 0}}, outside);
  return padded[{Slice(), Slice(0, y.size(1)), Slice(0, y.size(2))}];
}

/// `kernels::propagate` of input 0, under the weights of the three moves.
struct Propagate {
  static constexpr auto name = "ctc_propagate";
  static constexpr int inputs = 1 + lattice_moves;
  bool reverse = false;
  void fields(auto& field) { field("reverse", reverse); }

  static void infer(Call& call) { declare_lattice(call, inputs); }
  void run(const KernelArguments& a) const {
    kernels::propagate(lattice_of(a.outputs[0]), a.inputs[0].bytes,
                       {a.inputs[1].bytes, a.inputs[2].bytes, a.inputs[3].bytes}, reverse,
                       a.outputs[0].bytes);
  }
  static Saves saves(int /*input*/) { return Saves::all_inputs() | Saves::output(); }
  void gradient(Backward& b) const {
    const Tensor back =
        engine::apply(Propagate{!reverse}, b.grad(), b.input(1), b.input(2), b.input(3));
    b.set(0, back);
    const Tensor from = reverse ? back : b.output();
    const Tensor to = reverse ? b.output() : back;
    for (int move = 0; move < lattice_moves; ++move) {
      if (b.needs(1 + move)) {
        b.set(1 + move, to * predecessors(from, move, 0));
      }
    }
  }
};

/// `kernels::sum_paths` of the finite scores in input 0. Input 1 marks the states open to a skip.
struct SumPaths {
  static constexpr auto name = "ctc_sum_paths";
  static constexpr int inputs = 2;

  static void infer(Call& call) {
    declare_lattice(call, 1);
    const Dims dims = {call.input(0).dims[0], call.input(0).dims[2]};
    if (call.input(1).dims != dims) {
      fail("{}: the skips have the shape {} instead of {}", name, call.input(1).dims, dims);
    }
    call.require(1, Layout::dense(DType::boolean, dims));
  }
  static void run(const KernelArguments& a) {
    kernels::sum_paths(lattice_of(a.outputs[0]), a.inputs[0].bytes, a.inputs[1].data<const bool>(),
                       a.outputs[0].bytes);
  }
  static Saves saves(int /*input*/) { return Saves::input(1) | Saves::output(); }
  // Each place hands its gradient to its predecessors, by their shares of its probability.
  static void gradient(Backward& b) {
    const Tensor stay = predecessors(b.output(), 0, 0);
    const Tensor step = predecessors(b.output(), 1, -infinity);
    const Tensor skip =
        where(expand_dims(b.input(1), 1), predecessors(b.output(), 2, -infinity), -infinity);
    const Tensor largest = detach(maximum(maximum(stay, step), skip));
    const Tensors shares = {exp(stay - largest), exp(step - largest), exp(skip - largest)};
    const Tensor total = shares[0] + shares[1] + shares[2];
    b.set(0, engine::apply(Propagate{.reverse = true}, b.grad(), shares[0] / total,
                           shares[1] / total, shares[2] / total));
  }
};

// The log-probability of each state's class in each frame, after one more frame in which every path
// is in state 0. What lies beyond a sample's length may be NaN.
Tensor scores_of(const Tensor& logits, const Tensor& states, const Tensor& lengths) {
  const Tensor counts = arange(logits.size(1)) < expand_dims(astype(lengths, DType::int64), 1);
  const Tensor classes = log_softmax(where(expand_dims(counts, 2), widen(logits), 0));
  const Tensor scores = maximum(take_along_axis(classes, expand_dims(states, 1)), impossible);
  const Tensor started = pad(scores, {{0, 0}, {1, 0}, {0, 0}});
  const Tensor first_frame = expand_dims(arange(started.size(1)) == 0, 1);
  return where(first_frame & (arange(started.size(2)) > 0), impossible, started);
}

}  // namespace

Tensor ctc_loss(const Tensor& logits, const Tensor& labels, const CTCLossOptions& options) {
  check_ranks(engine::layout_of(logits), engine::layout_of(labels));
  const Tensor frames = options.input_lengths.defined() ? options.input_lengths
                                                        : full({logits.size(0)}, logits.size(1));
  const Tensor length =
      options.label_lengths.defined() ? options.label_lengths : sum(labels >= 0, 1);
  const Tensor states =
      engine::apply(States{options.blank}, detach(logits), labels, frames, length);

  // A path may skip the blank between two labels unless they are the same.
  const Tensor two_before = pad(states, {{0, 0}, {2, 0}}, PadMode::edge)[{Slice(), Slice(0, -2)}];
  const Tensor paths =
      engine::apply(SumPaths{}, scores_of(logits, states, frames), states != two_before);
  const Tensor ended = squeeze(take_along_axis(paths, frames[{Slice(), newaxis, newaxis}], 1), {1});

  // It ends on the last label or on the blank after that.
  const Tensor to_go = 2 * expand_dims(astype(length, DType::int64), 1) - arange(states.size(1));
  const Tensor likelihood = logsumexp(where((to_go == 0) | (to_go == 1), ended, impossible), 1);
  return narrow(where(likelihood < impossible / 2, infinity, -likelihood), logits.dtype());
}

engine::OpList ctc_ops() { return engine::op_list<States, SumPaths, Propagate>; }

}  // namespace glueball
