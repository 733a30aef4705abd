#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "glueball/nn/tree.h"

namespace glueball::data {

/// Makes a batch of one or more samples.
using Batchify = std::function<Tree(const std::vector<Tree>& samples)>;

/// Joins tuples and dicts field by field. Tensors get a new first axis. Numbers, and lists of them,
/// become a tensor of bool, int64 or float32. Strings and other objects become a list.
Tree stack_samples(const std::vector<Tree>& samples);

/// Options of `pad_samples`.
struct PaddingOptions {
  /// What follows the end of a shorter sequence. Its dtype must be able to hold it.
  double value = 0;
  /// Gives a tuple of the padded tensor and the int64 lengths in place of the tensor.
  bool lengths = false;
  /// Rounds the padded length up to a multiple of this, so that fewer shapes need a plan.
  std::int64_t multiple = 1;
};

/// `stack_samples` that first pads every field with an axis to the longest in the batch, along the
/// samples' first axis.
Batchify pad_samples(const PaddingOptions& options = {});

/// Batches each item of a tuple by its own function. An empty function stacks.
Batchify by_position(std::vector<Batchify> functions);

/// Batches the named values of a dict by their own functions, and stacks the rest.
Batchify by_key(std::map<std::string, Batchify> functions);

}  // namespace glueball::data
