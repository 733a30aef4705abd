#pragma once

#include <string>
#include <vector>

#include "glueball/data/dataset.h"
#include "glueball/data/image.h"

namespace glueball::data {

/// Options of `ImageFolder`.
struct ImageFolderOptions {
  ImageOptions image = {};
  /// The classes in the order of their labels, which a validation folder can take from the training
  /// folder. Some may then have no images. The default is the names of the folders.
  std::vector<std::string> classes = {};
};

/// The images at any depth under `root/CLASS/`. A sample is an image and its int64 label. Names are
/// ordered by their bytes, so neither the locale nor the file system changes the order.
class ImageFolder : public Dataset {
 public:
  /// A file, and the position of its class in `classes`.
  struct Item {
    std::string path;
    std::int64_t label = 0;
  };

  /// Lists the files, through symbolic links, and opens none.
  explicit ImageFolder(const std::string& root, const ImageFolderOptions& options = {});

  std::int64_t size() const override { return std::ssize(items_); }
  Tree get(std::int64_t index) const override;

  /// The name of each label.
  const std::vector<std::string>& classes() const { return classes_; }
  /// The file of each sample.
  const std::vector<Item>& items() const { return items_; }
  /// The paths that are not hidden and yet no samples: other files, and links that form a loop.
  const std::vector<std::string>& ignored() const { return ignored_; }

 private:
  ImageOptions image_options_;
  std::vector<std::string> classes_;
  std::vector<Item> items_;
  std::vector<std::string> ignored_;
};

}  // namespace glueball::data
