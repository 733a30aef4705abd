#pragma once

#include "glueball/engine/tensor.h"

namespace glueball {

/// Options of `ctc_loss`.
struct CTCLossOptions {
  /// How many frames of each sample count. By default, all.
  Tensor input_lengths;
  /// How many labels of each sample count. By default, those before its padding of negative ones.
  Tensor label_lengths;
  /// The class that stands for no label, which counts from the end if it is negative.
  std::int64_t blank = -1;
};

/// Connectionist temporal classification: for `logits` of (batch, frames, classes) and `labels` of
/// (batch, length), minus the log-probability of all the alignments of each sample. A sample that
/// has no alignment gives infinity, and a gradient of zero.
Tensor ctc_loss(const Tensor& logits, const Tensor& labels, const CTCLossOptions& options = {});

}  // namespace glueball
