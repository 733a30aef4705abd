#pragma once

#include <memory>
#include <string>

#include "glueball/data/dataset.h"

// The classic sets of small images, read whole from files that you have fetched. A sample is an
// image of the shape (height, width, channels) and its int64 label.

namespace glueball::data {

/// The samples of two IDX files, gzipped or not. Images without an axis of channels get one.
std::shared_ptr<ArrayDataset> idx_dataset(const std::string& images, const std::string& labels);

/// Options of `mnist` and `cifar10`.
struct PartOptions {
  /// The training images, or else the test images.
  bool train = true;
};

/// MNIST, or a set with the same file names such as Fashion-MNIST, from `folder`.
std::shared_ptr<ArrayDataset> mnist(const std::string& folder, const PartOptions& options = {});

/// The binary version of CIFAR-10, from the folder of its files or the one it was unpacked in.
std::shared_ptr<ArrayDataset> cifar10(const std::string& folder, const PartOptions& options = {});

/// Options of `cifar100`.
struct Cifar100Options {
  bool train = true;
  /// Labels each image with one of the 20 superclasses.
  bool coarse = false;
};

/// The same for CIFAR-100.
std::shared_ptr<ArrayDataset> cifar100(const std::string& folder,
                                       const Cifar100Options& options = {});

}  // namespace glueball::data
