#pragma once

#include <optional>
#include <span>

#include "glueball/base/error.h"
#include "glueball/nn/tree.h"

// The structure of samples and batches, as datasets, batching and the loader agree on it.

namespace glueball::data {

/// The shape of a number, or of lists of numbers that form an array. Anything else has none.
std::optional<Dims> shape_of_numbers(const Tree& tree);

/// Whether `tree` is a record: a tuple, a dict, or a list that is not all numbers or all strings.
bool has_fields(const Tree& tree);

/// A list, tuple or dict like `model`, with other `items`.
Tree with_items(const Tree& model, std::vector<Tree> items);

/// The batch of no samples that is otherwise like `batch`, which holds one.
Tree emptied(const Tree& batch);

/// Raises `IndexError` in the name of `who` unless a dataset of `size` has each of `indices`.
void check_indices(std::string_view who, std::span<const std::int64_t> indices, std::int64_t size);

/// A sample does not fit the first of its batch. The loader finds its index from `position`.
class Misfit : public ValueError {
 public:
  Misfit(const std::string& message, std::size_t position)
      : ValueError(message), position_(position) {}

  std::size_t position() const { return position_; }

 private:
  std::size_t position_;
};

}  // namespace glueball::data
