#include "glueball/nn/summary.h"

#include <iostream>
#include <thread>
#include <unordered_set>

#include "glueball/autograd/modes.h"
#include "glueball/base/fail.h"
#include "glueball/base/printable.h"
#include "glueball/base/text.h"
#include "glueball/engine/thread_state.h"
#include "glueball/ops/private_draws.h"
#include "glueball/params/observer.h"

namespace glueball::nn {
namespace {

/// While one lives, this thread changes no parameter and does not move the default generator.
class Rehearsal final : public ParameterObserver {
 public:
  Tensor on_read(const Parameter& parameter) override {
    const engine::Override unobserved(parameter_observer, nullptr);
    return parameter.data();
  }
  void on_update(const Parameter& /*parameter*/, const Tensor& /*value*/) override {}

 private:
  random::PrivateDraws draws_;
  autograd::ModeScope modes_ = autograd::pause();
  engine::Override<ParameterObserver*> observing_{parameter_observer, this};
};

/// One call of one block.
struct Visit {
  const Block* block;
  std::string label;
  std::string output;
};

/// While one lives, it notes this thread's calls of a block and of all that are under it.
class Watch {
 public:
  explicit Watch(Block& block) { add_hooks(block); }
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch() {
    for (const HookHandle& hook : hooks_) {
      hook.remove();
    }
  }

  /// The calls, in the order that they began.
  const std::vector<Visit>& visits() const { return visits_; }

 private:
  void add_hooks(Block& block) {
    if (!hooked_.insert(&block).second) {
      return;
    }
    // Another thread may still run a hook after its removal, and so must not reach `this`.
    const auto ours = [owner = std::this_thread::get_id()] {
      return std::this_thread::get_id() == owner;
    };
    hooks_.push_back(block.register_forward_pre_hook([this, ours](Block& called, Arguments&) {
      if (ours()) {
        visits_.push_back({.block = &called, .label = called.label()});
      }
    }));
    hooks_.push_back(
        block.register_forward_hook([this, ours](Block& called, const Arguments&, Tree& result) {
          if (ours()) {
            std::find_if(visits_.rbegin(), visits_.rend(), [&](const Visit& visit) {
              return visit.block == &called && visit.output.empty();
            })->output = to_string(result);
          }
        }));
    for (const Block::Child& child : block.children()) {
      add_hooks(*child.block);
    }
  }

  std::unordered_set<const Block*> hooked_;
  std::vector<HookHandle> hooks_;
  std::vector<Visit> visits_;
};

/// A count of parameters' elements and bytes.
struct Amount {
  std::int64_t elements = 0;
  std::int64_t bytes = 0;

  void add(const Parameter& parameter) {
    const std::int64_t count = parameter.initialized() ? product(*parameter.shape()) : 0;
    elements += count;
    bytes += count * size_of(parameter.dtype());
  }
};

using Row = std::array<std::string, 5>;

Row row_of(std::string_view label, std::string_view output, const Amount& amount,
           std::string note = {}) {
  const bool any = amount.elements > 0;
  return {printable(label), printable(output), any ? with_commas(amount.elements) : "",
          any ? with_commas(amount.bytes) : "", std::move(note)};
}

// The parameters that are the block's own are those not under the name of a child.
Row layer_row(const Visit& visit, std::unordered_set<const void*>& counted) {
  const std::vector<Block::Child>& children = visit.block->children();
  Amount fresh;
  Amount shared;
  for (const auto& [name, parameter] : visit.block->collect_params().items()) {
    const std::string head = name.substr(0, name.find('.'));
    if (std::none_of(children.begin(), children.end(),
                     [&](const Block::Child& child) { return child.name == head; })) {
      (counted.insert(parameter.id()).second ? fresh : shared).add(parameter);
    }
  }
  return row_of(visit.label, visit.output, fresh,
                shared.elements > 0 ? with_commas(shared.elements) + " shared" : "");
}

void append_totals(const Block& block, const std::unordered_set<const void*>& counted,
                   std::vector<Row>& rows) {
  Amount idle;
  Amount trained;
  Amount total;
  int unshaped = 0;
  for (const auto& [name, parameter] : block.collect_params().slots()) {
    total.add(parameter);
    unshaped += parameter.initialized() ? 0 : 1;
    if (!counted.contains(parameter.id())) {
      idle.add(parameter);
    }
    if (parameter.grad_req() != GradReq::null && !parameter.frozen()) {
      trained.add(parameter);
    }
  }
  if (idle.elements > 0) {
    rows.push_back(row_of("Blocks that did not run", "", idle));
  }
  rows.push_back({});
  rows.push_back({"Total", "", with_commas(total.elements), with_commas(total.bytes),
                  unshaped > 0 ? fmt::format("and {} with no value yet", unshaped) : ""});
  rows.push_back({"Trainable", "", with_commas(trained.elements), with_commas(trained.bytes), ""});
}

std::string tabulate(const std::vector<Row>& rows) {
  std::array<std::size_t, std::tuple_size_v<Row>> widths{};
  for (const Row& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      widths[column] = std::max(widths[column], row[column].size());
    }
  }
  std::string text;
  for (const Row& row : rows) {
    const std::string line =
        fmt::format("{:<{}}  {:<{}}  {:>{}}  {:>{}}  {}", row[0], widths[0], row[1], widths[1],
                    row[2], widths[2], row[3], widths[3], row[4]);
    text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  }
  return text;
}

}  // namespace

void summary(Block& block, const Arguments& example, std::ostream& out) {
  Watch watch(block);
  {
    Rehearsal rehearsal;
    block.call(example);
  }
  std::vector<Row> rows = {{"Layer", "Output", "Parameters", "Bytes", ""}};
  std::unordered_set<const void*> counted;
  for (const Visit& visit : watch.visits()) {
    rows.push_back(layer_row(visit, counted));
  }
  append_totals(block, counted, rows);
  out << tabulate(rows) << std::flush;
}

void summary(Block& block, const Arguments& example) { summary(block, example, std::cout); }

}  // namespace glueball::nn
