#include "glueball/hybrid/graph.h"

#include <bit>

#include "glueball/engine/block_path.h"
#include "glueball/engine/timer.h"
#include "glueball/hybrid/report.h"
#include "glueball/kernels/target.h"

namespace glueball::hybrid {
namespace {

// A whole training step of a large model fits, and an endless loop still runs in bounded memory.
constexpr int max_nodes = 8192;

/// Lends a thread a graph for its lifetime. Graphs pass on to later threads and are never
/// destroyed, so a reader that races with the end of a thread still locks a live one.
class Lease {
 public:
  Lease() {
    for (slot_ = slots.load(); slot_ != nullptr; slot_ = slot_->next) {
      if (!slot_->taken.exchange(true)) {
        return;
      }
    }
    slot_ = new Slot;
    while (!slots.compare_exchange_weak(slot_->next, slot_)) {
    }
  }
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease() { slot_->taken = false; }

  Graph& graph() const { return slot_->graph; }

 private:
  struct Slot {
    Graph graph;
    std::atomic<bool> taken = true;
    Slot* next = nullptr;
  };

  static inline std::atomic<Slot*> slots = nullptr;
  Slot* slot_;
};

}  // namespace

void Graph::InputTable::reserve(std::size_t count) {
  if (2 * count > entries_.size()) [[unlikely]] {
    for (const Entry& entry :
         std::exchange(entries_, std::vector<Entry>(std::bit_ceil(4 * count)))) {
      if (entry.epoch == epoch_) {
        (*this)[entry.storage] = entry;
      }
    }
  }
}

Graph::InputTable::Entry& Graph::InputTable::operator[](const engine::Storage* storage) {
  constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
  for (std::size_t i = std::bit_cast<std::uintptr_t>(storage) * golden_ratio >> 32;; ++i) {
    Entry& entry = entries_[i & (entries_.size() - 1)];
    if (entry.epoch != epoch_) {
      return entry = {storage, epoch_};
    }
    if (entry.storage == storage) {
      return entry;
    }
  }
}

Graph& Graph::current() {
  thread_local const Lease lease;
  return lease.graph();
}

// Room for `words` after those in use.
std::int64_t* Graph::extend(std::size_t words) {
  if (used_words_ + words > words_.size()) [[unlikely]] {
    words_.resize(2 * (used_words_ + words));
  }
  return words_.data() + used_words_;
}

int Graph::bind_input(const engine::Value& input) {
  if (input.storage->pending.load(std::memory_order_relaxed) == this) {
    return input.storage->slot;
  }
  InputTable::Entry& entry = inputs_[input.storage.get()];
  if (entry.slot < 0) {
    entry.slot = static_cast<int>(bindings_.size());
    bindings_.push_back({input.storage, input.offset});
  }
  return entry.slot;
}

void Graph::append(const engine::Task& task) {
  // Whatever can run out of memory comes first, so that no node is ever half written.
  std::size_t size = node_header_words + task.attributes.size();
  for (const engine::Value* input : task.inputs) {
    size += operand_header_words + encoded_size(input->layout);
  }
  for (const Ref<engine::Value>& output : task.outputs) {
    size += operand_header_words + encoded_size(output->layout);
    output->storage = Ref(new engine::Storage);
  }
  std::int64_t* word = extend(size);
  const std::size_t buffers = bindings_.size() + task.inputs.size() + task.outputs.size();
  inputs_.reserve(buffers);
  if (buffers > bindings_.capacity()) [[unlikely]] {
    bindings_.reserve(2 * buffers);
  }

  *word++ = std::bit_cast<std::int64_t>(&task.op);
  *word++ = std::ssize(task.attributes);
  *word++ = std::ssize(task.inputs);
  *word++ = std::ssize(task.outputs);
  word = std::copy(task.attributes.begin(), task.attributes.end(), word);
  for (const engine::Value* input : task.inputs) {
    const int slot = bind_input(*input);
    *word++ = slot;
    *word++ = input->offset - bindings_[slot].origin;
    word = encode(input->layout, word);
  }
  for (const Ref<engine::Value>& output : task.outputs) {
    output->storage->slot = static_cast<int>(bindings_.size());
    output->storage->pending.store(this, std::memory_order_release);
    bindings_.push_back({output->storage});
    *word++ = output->storage->slot;
    *word++ = 0;
    word = encode(output->layout, word);
  }
  used_words_ += size;
  ++nodes_;
}

void Graph::defer(const engine::Task& task) {
  for (const engine::Value* input : task.inputs) {
    if (input->storage->pending.load(std::memory_order_acquire) != this) {
      input->storage->await({.reason = "another thread used a value", .op = task.op.name});
    }
  }
  std::unique_lock lock(mutex_);
  append(task);
  if (engine::profiling.load(std::memory_order_relaxed)) [[unlikely]] {
    blocks_.resize(bindings_.size());
    blocks_[task.outputs[0]->storage->slot] = engine::block_path();
  }
  if (nodes_ >= max_nodes) {
    lock.unlock();
    run({.reason = "the graph reached its greatest size"});
  }
}

engine::Words Graph::key() {
  const std::int64_t held_words = ceil_div(std::ssize(bindings_), 64);
  std::int64_t* trailer = extend(held_words + 2);
  std::fill_n(trailer, held_words, 0);
  for (std::size_t i = 0; i < bindings_.size(); ++i) {
    const engine::Storage& storage = *bindings_[i].storage;
    if (storage.pending.load(std::memory_order_relaxed) == this && !storage.references.unique()) {
      trailer[i / 64] |= std::int64_t{1} << (i % 64);
    }
  }
  trailer[held_words] = std::ssize(bindings_);
  trailer[held_words + 1] = kernels::target_generation();
  return {words_.data(), used_words_ + held_words + 2};
}

void Graph::run(const engine::Cut& cut, const engine::Storage* only_if_pending) {
  Report* const report = Report::current();
  const std::string cause = report != nullptr ? report->describe(cut) : std::string();

  const std::lock_guard lock(mutex_);
  if (nodes_ == 0 || (only_if_pending != nullptr && only_if_pending->pending != this)) {
    return;
  }
  const Plan& plan = plans_.get(key());
  if (report != nullptr) {
    report->add(plan, cause);
  }
  plan.run(bindings_, blocks_);
  for (const Binding& binding : bindings_) {
    if (binding.storage->pending.load(std::memory_order_relaxed) == this) {
      binding.storage->pending.store(nullptr, std::memory_order_release);
    }
  }
  bindings_.clear();
  blocks_.clear();
  inputs_.clear();
  used_words_ = 0;
  nodes_ = 0;
  ++runs_;
}

void Graph::fulfil(const engine::Storage& storage, const engine::Cut& cut) { run(cut, &storage); }

Statistics Graph::statistics() {
  const std::lock_guard lock(mutex_);
  return {.runs = runs_, .plans_made = plans_.misses(), .plans_cached = plans_.size()};
}

}  // namespace glueball::hybrid
