#include "glueball/nn/sealed.h"

#include <algorithm>
#include <atomic>
#include <unordered_set>

#include "glueball/nn/activation.h"
#include "glueball/nn/convolution.h"
#include "glueball/nn/dense.h"
#include "glueball/nn/dropout.h"
#include "glueball/nn/embedding.h"
#include "glueball/nn/normalization.h"
#include "glueball/nn/pooling.h"
#include "glueball/nn/sample_norms.h"
#include "glueball/nn/sequential.h"
#include "glueball/nn/shape.h"

namespace glueball::nn {
namespace {

using Classes = std::unordered_set<std::type_index>;

constinit std::atomic<std::int64_t> tree_generation = 0;

template <class... Layers>
void add(Classes& classes) {
  classes.insert({typeid(Layers)...});
}

template <int Rank>
void add_spatial(Classes& classes) {
  add<Conv<Rank>, ConvTranspose<Rank>, Pad<Rank>, PixelShuffle<Rank>>(classes);
  add<Pool<MaxPoolOptions, Rank>, Pool<AvgPoolOptions, Rank>>(classes);
  add<AdaptivePool<PoolKind::max, Rank>, AdaptivePool<PoolKind::average, Rank>>(classes);
  add<GlobalPool<PoolKind::max, Rank>, GlobalPool<PoolKind::average, Rank>>(classes);
}

// A class that is missing here loses only the time that it takes to record its operators.
Classes sealed_layers() {
  Classes classes;
  add<Sequential, Concatenate, Identity, Dense, Embedding, Dropout, Flatten, Upsample>(classes);
  // Not `Activation` itself: a subclass can be moved into one, along with a user's function.
  add<ReLU, Sigmoid, Tanh, SELU, SiLU, GELU, LeakyReLU, ELU, Swish, PReLU>(classes);
  add<BatchNorm, LayerNorm, RMSNorm, GroupNorm, InstanceNorm>(classes);
  add_spatial<1>(classes);
  add_spatial<2>(classes);
  add_spatial<3>(classes);
  return classes;
}

Classes& sealed_classes() {
  static auto* classes = new Classes(sealed_layers());  // A thread may call a block during exit.
  return *classes;
}

}  // namespace

bool seal(std::initializer_list<std::type_index> classes) {
  sealed_classes().insert(classes);
  return true;
}

bool has_sealed_class(const Block& block) { return sealed_classes().contains(typeid(block)); }

void note_changed_tree() { ++tree_generation; }

// Tying a parameter gives it another slot, whose options a layer may check.
bool SealedShortcut::is_current(const Block& block) const {
  return generation_ == tree_generation && class_ == &typeid(block) &&
         std::ranges::equal(parameters_, slots_, {}, &Parameter::id);
}

void SealedShortcut::forget() {
  generation_ = unjudged;
  shortcut_.reset();
  parameters_.clear();
  slots_.clear();
}

void SealedShortcut::drop_if_stale() {
  if (const std::int64_t judged = generation_; judged == unjudged || judged == tree_generation) {
    return;
  }
  if (const std::unique_lock lock(mutex_, std::try_to_lock); lock) {
    forget();
  }
}

Tensor SealedShortcut::run(const Block& block, const Tensor& x) {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock || !shortcut_ || !is_current(block)) {
    return {};
  }
  std::optional<Tensors> outputs = shortcut_->run({&x, 1}, parameters_);
  return outputs ? std::move(outputs->front()) : Tensor();
}

void SealedShortcut::note(const Block& block, const Tensor& x, FunctionRef<bool()> is_sealed,
                          FunctionRef<Tensor(const Tensor&)> forward) {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) {
    return;
  }
  if (!is_current(block)) {
    forget();
    generation_ = tree_generation.load();
    class_ = &typeid(block);
    if (is_sealed()) {
      for (const NamedParameter& slot : block.collect_params().slots()) {
        parameters_.push_back(slot.parameter);
        slots_.push_back(slot.parameter.id());
      }
      shortcut_.emplace();
    }
  }
  if (shortcut_) {
    shortcut_->note({&x, 1}, parameters_,
                    [&](std::span<const Tensor> inputs) { return Tensors{forward(inputs[0])}; });
  }
}

}  // namespace glueball::nn
