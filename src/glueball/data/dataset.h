#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "glueball/nn/tree.h"

namespace glueball::data {

/// Numbered samples, each usually a tuple of an input and a label. Several threads may call one
/// at once.
class Dataset {
 public:
  virtual ~Dataset() = default;

  /// The number of samples, which must not change while a loader has the dataset.
  virtual std::int64_t size() const = 0;
  /// The sample at `index`, from 0 to below `size()`.
  virtual Tree get(std::int64_t index) const = 0;
  /// What `stack_samples` would make of those samples, if there is a faster way than `get`.
  virtual std::optional<Tree> gather(std::span<const std::int64_t> /*indices*/) const {
    return std::nullopt;
  }

 protected:
  /// Raises `IndexError` unless there is a sample at `index`.
  void check_index(std::int64_t index) const;
};

/// How loaders and other datasets hold a dataset.
using SharedDataset = std::shared_ptr<const Dataset>;

/// The rows of tensors of one length. A sample is a tuple of a row of each, or the only one's row.
class ArrayDataset : public Dataset {
 public:
  explicit ArrayDataset(Tensors arrays);
  /// `std::make_shared<ArrayDataset>(images, labels)`.
  template <std::same_as<Tensor>... More>
  explicit ArrayDataset(const Tensor& first, const More&... more)
      : ArrayDataset(Tensors{first, more...}) {}

  std::int64_t size() const override { return size_; }
  Tree get(std::int64_t index) const override;
  std::optional<Tree> gather(std::span<const std::int64_t> indices) const override;

  /// The tensors, whole.
  const Tensors& arrays() const { return arrays_; }

 private:
  Tensors arrays_;
  std::int64_t size_ = 0;
};

/// A change to one tensor of a sample. A random one draws from the default generator, which a
/// loader seeds for each sample.
using Transform = std::function<Tensor(const Tensor&)>;

/// A change to a sample, or to a part of one. A `Transform` converts to this.
using SampleTransform = std::function<Tree(const Tree&)>;

/// `dataset` with `function` applied to each sample as it is read.
std::shared_ptr<Dataset> transform(SharedDataset dataset, SampleTransform function);

/// The same for the first item of each sample, or for all of a sample that has no fields.
std::shared_ptr<Dataset> transform_first(SharedDataset dataset, SampleTransform function);

/// The samples at `indices`, in that order.
std::shared_ptr<Dataset> subset(SharedDataset dataset, std::vector<std::int64_t> indices);

/// The samples of each of `datasets` in turn.
std::shared_ptr<Dataset> chain(std::vector<SharedDataset> datasets);

/// Options of `random_split`.
struct SplitOptions {
  std::uint64_t seed = 0;
};

/// Deals every sample to one of several subsets, whose sizes are in proportion to `shares`:
/// `{0.9, 0.1}`, or the sizes themselves. Each keeps the dataset's order.
std::vector<std::shared_ptr<Dataset>> random_split(const SharedDataset& dataset,
                                                   const std::vector<double>& shares,
                                                   const SplitOptions& options = {});

}  // namespace glueball::data
