#include "glueball/hybrid/recording.h"

#include <bit>

#include "glueball/engine/block_path.h"
#include "glueball/engine/timer.h"
#include "glueball/kernels/target_generation.h"

namespace glueball::hybrid {
namespace {

bool is_pending(const engine::Storage& storage) {
  return storage.pending.load(std::memory_order_relaxed) != nullptr;
}

bool is_held_result(const Binding& binding) {
  return is_pending(*binding.storage) && !binding.storage->references.unique();
}

}  // namespace

void Recording::InputTable::reserve(std::size_t count) {
  if (2 * count > entries_.size()) [[unlikely]] {
    for (const Entry& entry :
         std::exchange(entries_, std::vector<Entry>(std::bit_ceil(4 * count)))) {
      if (entry.epoch == epoch_) {
        (*this)[entry.storage] = entry;
      }
    }
  }
}

Recording::InputTable::Entry& Recording::InputTable::operator[](const engine::Storage* storage) {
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

// Room for `words` after those in use.
std::int64_t* Recording::extend(std::size_t words) {
  if (used_words_ + words > words_.size()) [[unlikely]] {
    words_.resize(2 * (used_words_ + words));
  }
  return words_.data() + used_words_;
}

void Recording::reserve_buffers(std::size_t more) {
  const std::size_t buffers = bindings_.size() + more;
  inputs_.reserve(buffers);
  if (buffers > bindings_.capacity()) [[unlikely]] {
    bindings_.reserve(2 * buffers);
  }
}

int Recording::bind_input(const engine::Value& input) {
  if (is_pending(*input.storage)) {
    return input.storage->slot;
  }
  InputTable::Entry& entry = inputs_[input.storage.get()];
  if (entry.slot < 0) {
    entry.slot = static_cast<int>(bindings_.size());
    bindings_.push_back({input.storage, input.offset});
  }
  return entry.slot;
}

void Recording::append(const engine::Task& task, engine::Recorder* owner) {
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
  reserve_buffers(task.inputs.size() + task.outputs.size());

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
    output->storage->pending.store(owner, std::memory_order_release);
    bindings_.push_back({.storage = output->storage, .bytes = output->layout.bytes()});
    *word++ = output->storage->slot;
    *word++ = 0;
    word = encode(output->layout, word);
  }
  used_words_ += size;
  ++nodes_;
  if (engine::profiling.load(std::memory_order_relaxed)) [[unlikely]] {
    blocks_.resize(bindings_.size());
    blocks_[task.outputs[0]->storage->slot] = engine::block_path();
  }
}

// The old value is held as any input is, so the plan can still overwrite it.
void Recording::add_fallback(const engine::Value& fresh, const engine::Value& old) {
  // Other views may see the rest of a storage, which `old` says nothing about.
  const engine::Layout& layout = fresh.layout;
  if (fresh.offset != 0 || layout.bytes() != bindings_[fresh.storage->slot].bytes ||
      !layout.same_places(
          engine::Layout::dense(layout.dtype, layout.dims, layout.memory_order()))) {
    return;
  }
  reserve_buffers(1);
  const int slot = bind_input(old);
  fallbacks_.push_back(
      {fresh.storage->slot, layout, {slot, old.offset - bindings_[slot].origin, old.layout}});
}

engine::Words Recording::key() {
  const std::int64_t held_words = ceil_div(std::ssize(bindings_), 64);
  std::int64_t* trailer = extend(held_words + 2);
  std::fill_n(trailer, held_words, 0);
  for (std::size_t i = 0; i < bindings_.size(); ++i) {
    if (is_held_result(bindings_[i])) {
      trailer[i / 64] |= std::int64_t{1} << (i % 64);
    }
  }
  trailer[held_words] = std::ssize(bindings_);
  trailer[held_words + 1] = kernels::target_generation();
  return {words_.data(), used_words_ + held_words + 2};
}

void Recording::run(const Plan& plan) {
  plan.run(bindings_, blocks_);
  hand_over(nullptr);
  bindings_.clear();
  blocks_.clear();
  inputs_.clear();
  fallbacks_.clear();
  used_words_ = 0;
  nodes_ = 0;
}

void Recording::hand_over(engine::Recorder* owner) {
  for (const Binding& binding : bindings_) {
    if (is_pending(*binding.storage)) {
      binding.storage->pending.store(owner, std::memory_order_release);
    }
  }
}

bool Recording::owes(const engine::Storage& storage) const {
  const auto binds = [&](const Binding& binding) { return binding.storage.get() == &storage; };
  return is_pending(storage) && std::ranges::any_of(bindings_, binds);
}

bool Recording::is_needed() const { return std::ranges::any_of(bindings_, is_held_result); }

// In order of creation, so that state that was replaced twice goes back to its first value.
void Recording::roll_back() {
  for (const auto& [fresh, layout, old] : fallbacks_) {
    engine::Storage& result = *bindings_[fresh].storage;
    const Binding& source = bindings_[old.buffer];
    if (!is_pending(result) || is_pending(*source.storage)) {
      continue;
    }
    result.memory = Buffer(layout.bytes());
    old.layout.access_along(layout).gather(
        result.memory.data(), source.storage->memory.data() + source.origin + old.offset,
        size_of(layout.dtype), 0, layout.count());
    result.pending.store(nullptr, std::memory_order_release);
  }
  for (const Binding& binding : bindings_) {
    if (is_pending(*binding.storage)) {
      binding.storage->slot = abandoned_slot;
    }
  }
}

}  // namespace glueball::hybrid
