#include "glueball/data/small_images.h"

#include <filesystem>
#include <istream>

#include "glueball/data/idx.h"
#include "glueball/io/file.h"
#include "glueball/io/file_error.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/shape.h"

namespace glueball::data {
namespace {

namespace fs = std::filesystem;

/// The path of the first of `names` that is a file in `folder`.
std::string find_file(const std::string& folder, const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    const fs::path path = fs::path(folder) / name;
    if (std::error_code absent; fs::is_regular_file(path, absent)) {
      return path;
    }
  }
  io::fail_on(folder, fmt::format("find {} or {}", names.front(), names.back()), ENOENT);
}

/// Some unpackers turn the hyphen before "idx" into a dot.
std::string find_idx(const std::string& folder, bool train, std::string_view what, int rank) {
  const auto name = [&](char separator) {
    return fmt::format("{}-{}{}idx{}-ubyte", train ? "train" : "t10k", what, separator, rank);
  };
  return find_file(folder, {name('-'), name('.'), name('-') + ".gz"});
}

constexpr std::int64_t cifar_side = 32;
constexpr std::int64_t cifar_plane = cifar_side * cifar_side;

/// A CIFAR record is a byte for each kind of label, and then a plane for each colour.
struct CifarFormat {
  std::string name;
  /// The folder that the archive unpacks to.
  std::string folder;
  /// The number of classes of each kind of label.
  std::vector<int> classes;
};

struct CifarSamples {
  std::vector<std::uint8_t> pixels;
  std::vector<std::int64_t> labels;
};

void read_cifar(std::istream& stream, const CifarFormat& format, int kind, CifarSamples& samples) {
  const std::int64_t kinds = std::ssize(format.classes);
  std::vector<std::uint8_t> record(kinds + 3 * cifar_plane);
  std::int64_t count = 0;
  for (; stream.read(reinterpret_cast<char*>(record.data()), std::ssize(record)); ++count) {
    for (std::int64_t i = 0; i < kinds; ++i) {
      if (record[i] >= format.classes[i]) {
        fail<FormatError>("image {} has the label {} of {}; this is not the binary version of {}",
                          count, record[i], format.classes[i], format.name);
      }
    }
    samples.labels.push_back(record[kind]);
    samples.pixels.resize(samples.pixels.size() + 3 * cifar_plane);
    auto to = samples.pixels.end() - 3 * cifar_plane;
    for (std::int64_t pixel = 0; pixel < cifar_plane; ++pixel) {
      for (std::int64_t colour = 0; colour < 3; ++colour) {
        *to++ = record[kinds + colour * cifar_plane + pixel];
      }
    }
  }
  if (stream.gcount() > 0 || count == 0) {
    fail<FormatError>("the file is truncated: image {} has {} of its {} bytes", count,
                      stream.gcount(), record.size());
  }
}

std::shared_ptr<ArrayDataset> cifar(const std::string& folder, const CifarFormat& format,
                                    const std::vector<std::string>& names, int kind) {
  CifarSamples samples;
  for (const std::string& name : names) {
    const std::string path = find_file(folder, {name, format.folder + '/' + name});
    io::read_file(path, [&](std::istream& stream) {
      io::locate_errors(path, [&] { read_cifar(stream, format, kind, samples); });
    });
  }
  return std::make_shared<ArrayDataset>(
      asarray(samples.pixels, {samples.labels.size(), cifar_side, cifar_side, 3}),
      asarray(samples.labels));
}

}  // namespace

std::shared_ptr<ArrayDataset> idx_dataset(const std::string& images, const std::string& labels) {
  const Tensor pixels = load_idx(images);
  const Tensor classes = load_idx(labels);
  const Dims dims = pixels.shape().dims();
  if (dims.size() != 3 && dims.size() != 4) {
    fail<FormatError>("{}: images have 3 or 4 axes, but this file has the shape {}", images, dims);
  }
  if (classes.shape().dims() != Dims{dims[0]} || !is_integer(classes.dtype())) {
    fail<FormatError>("{}: the {} images of {} need an integer each, but this file has {} {}",
                      labels, dims[0], images, classes.dtype(), classes.shape());
  }
  return std::make_shared<ArrayDataset>(dims.size() == 3 ? expand_dims(pixels, -1) : pixels,
                                        astype(classes, DType::int64));
}

std::shared_ptr<ArrayDataset> mnist(const std::string& folder, const PartOptions& options) {
  const std::string images = find_idx(folder, options.train, "images", 3);
  return idx_dataset(images, find_idx(folder, options.train, "labels", 1));
}

std::shared_ptr<ArrayDataset> cifar10(const std::string& folder, const PartOptions& options) {
  std::vector<std::string> names = {"test_batch.bin"};
  if (options.train) {
    names = {"data_batch_1.bin", "data_batch_2.bin", "data_batch_3.bin", "data_batch_4.bin",
             "data_batch_5.bin"};
  }
  return cifar(folder, {"CIFAR-10", "cifar-10-batches-bin", {10}}, names, 0);
}

std::shared_ptr<ArrayDataset> cifar100(const std::string& folder, const Cifar100Options& options) {
  return cifar(folder, {"CIFAR-100", "cifar-100-binary", {20, 100}},
               {options.train ? "train.bin" : "test.bin"}, options.coarse ? 0 : 1);
}

}  // namespace glueball::data
