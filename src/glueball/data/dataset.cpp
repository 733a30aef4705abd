#include "glueball/data/dataset.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "glueball/base/fail.h"
#include "glueball/data/isolation.h"
#include "glueball/data/samples.h"
#include "glueball/ops/gather.h"
#include "glueball/ops/indexing.h"
#include "glueball/ops/shape.h"

namespace glueball::data {
namespace {

const Dataset& present(std::string_view who, const SharedDataset& dataset) {
  if (dataset == nullptr) {
    fail("{}: the dataset is null", who);
  }
  return *dataset;
}

Tree part_of_each(const Tensors& arrays, FunctionRef<Tensor(const Tensor&)> part) {
  std::vector<Tree> parts;
  for (const Tensor& array : arrays) {
    parts.emplace_back(part(array));
  }
  return parts.size() == 1 ? std::move(parts[0]) : Tree::tuple(std::move(parts));
}

class Transformed : public Dataset {
 public:
  Transformed(SharedDataset source, SampleTransform function)
      : source_(std::move(source)), function_(std::move(function)) {}

  std::int64_t size() const override { return source_->size(); }
  Tree get(std::int64_t index) const override { return function_(source_->get(index)); }

 private:
  SharedDataset source_;
  SampleTransform function_;
};

class Subset : public Dataset {
 public:
  Subset(SharedDataset source, std::vector<std::int64_t> indices)
      : source_(std::move(source)), indices_(std::move(indices)) {}

  std::int64_t size() const override { return std::ssize(indices_); }
  Tree get(std::int64_t index) const override { return source_->get(in_source(index)); }
  std::optional<Tree> gather(std::span<const std::int64_t> indices) const override {
    std::vector<std::int64_t> found;
    for (const std::int64_t index : indices) {
      found.push_back(in_source(index));
    }
    return source_->gather(found);
  }

 private:
  std::int64_t in_source(std::int64_t index) const {
    check_index(index);
    return indices_[index];
  }

  SharedDataset source_;
  std::vector<std::int64_t> indices_;
};

class Chain : public Dataset {
 public:
  explicit Chain(std::vector<SharedDataset> parts) : parts_(std::move(parts)) {
    for (const SharedDataset& part : parts_) {
      starts_.push_back(starts_.back() + present("chain", part).size());
    }
  }

  std::int64_t size() const override { return starts_.back(); }
  Tree get(std::int64_t index) const override {
    check_index(index);
    const auto part = std::ranges::upper_bound(starts_, index) - starts_.begin() - 1;
    return parts_[part]->get(index - starts_[part]);
  }

 private:
  std::vector<SharedDataset> parts_;
  std::vector<std::int64_t> starts_ = {0};
};

void check_transform(std::string_view who, const SharedDataset& dataset,
                     const SampleTransform& function) {
  present(who, dataset);
  if (!function) {
    fail("{}: the function is empty", who);
  }
}

}  // namespace

void Dataset::check_index(std::int64_t index) const {
  if (index < 0 || index >= size()) {
    fail<IndexError>("there is no sample {} in a dataset of {}", index, size());
  }
}

ArrayDataset::ArrayDataset(Tensors arrays) : arrays_(std::move(arrays)) {
  if (arrays_.empty()) {
    fail("ArrayDataset: needs at least one array");
  }
  for (std::size_t i = 0; i < arrays_.size(); ++i) {
    if (arrays_[i].rank() == 0) {
      fail("ArrayDataset: array {} has no axis to take samples from", i);
    }
    if (i == 0) {
      size_ = arrays_[0].size(0);
    } else if (arrays_[i].size(0) != size_) {
      fail("ArrayDataset: array {} has {} rows, but array 0 has {}", i, arrays_[i].size(0), size_);
    }
    arrays_[i] = detach(arrays_[i]);
  }
}

Tree ArrayDataset::get(std::int64_t index) const {
  check_index(index);
  return part_of_each(arrays_, [&](const Tensor& array) { return array[index]; });
}

std::optional<Tree> ArrayDataset::gather(std::span<const std::int64_t> indices) const {
  const Tensor rows = Tensor::from_bytes(indices.data(), {indices.size()}, DType::int64);
  return part_of_each(arrays_, [&](const Tensor& array) { return take(array, rows); });
}

std::shared_ptr<Dataset> transform(SharedDataset dataset, SampleTransform function) {
  check_transform("transform", dataset, function);
  return std::make_shared<Transformed>(std::move(dataset), std::move(function));
}

std::shared_ptr<Dataset> transform_first(SharedDataset dataset, SampleTransform function) {
  check_transform("transform_first", dataset, function);
  return transform(std::move(dataset), [function = std::move(function)](const Tree& sample) {
    if (!has_fields(sample) || sample.items().empty()) {
      return function(sample);
    }
    std::vector<Tree> items = sample.items();
    items[0] = function(items[0]);
    return with_items(sample, std::move(items));
  });
}

std::shared_ptr<Dataset> subset(SharedDataset dataset, std::vector<std::int64_t> indices) {
  check_indices("subset", indices, present("subset", dataset).size());
  return std::make_shared<Subset>(std::move(dataset), std::move(indices));
}

std::shared_ptr<Dataset> chain(std::vector<SharedDataset> datasets) {
  return std::make_shared<Chain>(std::move(datasets));
}

std::vector<std::shared_ptr<Dataset>> random_split(const SharedDataset& dataset,
                                                   const std::vector<double>& shares,
                                                   const SplitOptions& options) {
  const std::int64_t size = present("random_split", dataset).size();
  const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
  if (!std::isfinite(total) || total <= 0 || std::ranges::min(shares) < 0) {
    fail("random_split: the shares must be finite, at least 0 and not all 0");
  }
  const auto order = shuffled_indices(size, stream_seed(options.seed, Purpose::split));
  std::vector<std::shared_ptr<Dataset>> parts;
  double dealt = 0;
  auto start = order.begin();
  for (const double share : shares) {
    // Rounding the cuts, and not the sizes, loses no sample: the last `dealt` is `total`.
    dealt += share;
    const auto stop = order.begin() + std::llround(dealt / total * static_cast<double>(size));
    std::vector<std::int64_t> indices(std::exchange(start, stop), stop);
    std::ranges::sort(indices);
    parts.push_back(std::make_shared<Subset>(dataset, std::move(indices)));
  }
  return parts;
}

}  // namespace glueball::data
