#include <nanobind/stl/shared_ptr.h>

#include "bindings/define.h"
#include "bindings/model/data_parts.h"
#include "bindings/model/image_options.h"
#include "glueball/data/image_folder.h"
#include "glueball/data/image_records.h"
#include "glueball/data/small_images.h"

namespace glueball::python {
namespace {

using data::ImageFolder;

/// As `os.fsdecode`, so that a name that is not UTF-8 still opens its file.
nb::str file_name(const std::string& name) {
  return nb::steal<nb::str>(PyUnicode_DecodeFSDefaultAndSize(name.data(), std::ssize(name)));
}

nb::typed<nb::list, nb::str> file_names(const std::vector<std::string>& names) {
  nb::list list;
  for (const std::string& name : names) {
    list.append(file_name(name));
  }
  return list;
}

void bind_folder(nb::module_& module) {
  nb::class_<ImageFolder, data::Dataset>(
      module, "ImageFolder",
      R"(The images at any depth under `root/CLASS/`, each with its label, in a fixed order.

Args:
    root: The folder of the classes' folders.
    classes: The classes in the order of their labels. The default is the folders' names.
    mode, dtype, upright, max_pixels: As in `load_image`.)")
      .def(
          "__init__",
          [](ImageFolder* self, const FilePath& root,
             const std::optional<std::vector<FilePath>>& classes, std::string_view mode,
             std::optional<DType> dtype, bool upright, std::int64_t max_pixels) {
            data::ImageFolderOptions options = {
                image_options("ImageFolder", mode, dtype, upright, max_pixels)};
            for (const FilePath& name : classes.value_or(std::vector<FilePath>())) {
              options.classes.push_back(name.text);
            }
            const ReleaseGil released;
            new (self) ImageFolder(root.text, options);
          },
          "root"_a, nb::kw_only(), "classes"_a = nb::none(), "mode"_a = "rgb",
          "dtype"_a = nb::none(), "upright"_a = true,
          "max_pixels"_a = data::ImageOptions().max_pixels)
      .def_prop_ro(
          "classes", [](const ImageFolder& self) { return file_names(self.classes()); },
          "The name of each label.")
      .def_prop_ro(
          "items",
          [](const ImageFolder& self) -> nb::typed<nb::list, nb::typed<nb::tuple, nb::str, int>> {
            nb::list items;
            for (const auto& [path, label] : self.items()) {
              items.append(nb::make_tuple(file_name(path), label));
            }
            return items;
          },
          "A new list of the path and the label of each sample.")
      .def_prop_ro(
          "ignored", [](const ImageFolder& self) { return file_names(self.ignored()); },
          "The paths that are not hidden and yet no samples.");
}

void bind_image_records(nb::module_& module) {
  nb::class_<data::ImageRecords, data::Dataset>(
      module, "ImageRecords", R"(The images and labels in a RecordIO file, face sets included.

Args:
    path: The .rec file.
    index: The .idx file. The default is the one beside it, if there is one.
    labels: "classes" for an int64, or "stored" for the header's float32 number or array.
    mode, dtype, upright, max_pixels: As in `load_image`.)")
      .def(
          "__init__",
          [](data::ImageRecords* self, const FilePath& path, const std::optional<FilePath>& index,
             std::string_view labels, std::string_view mode, std::optional<DType> dtype,
             bool upright, std::int64_t max_pixels) {
            const char* who = "ImageRecords";
            const data::ImageRecordsOptions options = {
                image_options(who, mode, dtype, upright, max_pixels),
                static_cast<data::RecordLabels>(
                    choice(std::string(who) + ": labels", labels, {"classes", "stored"})),
                index ? std::optional(index->text) : std::nullopt};
            const ReleaseGil released;
            new (self) data::ImageRecords(path.text, options);
          },
          "path"_a, nb::kw_only(), "index"_a = nb::none(), "labels"_a = "classes", "mode"_a = "rgb",
          "dtype"_a = nb::none(), "upright"_a = true,
          "max_pixels"_a = data::ImageOptions().max_pixels);
}

void bind_small_images(nb::module_& module) {
  module.def(
      "idx_dataset",
      [](const FilePath& images, const FilePath& labels) {
        return data::idx_dataset(images.text, labels.text);
      },
      "images"_a, "labels"_a, without_gil,
      "The images and labels of two IDX files, gzipped or not.");
  module.def(
      "mnist", [](const FilePath& folder, bool train) { return data::mnist(folder.text, {train}); },
      "folder"_a, nb::kw_only(), "train"_a = true, without_gil,
      "MNIST, or a set with the same file names such as Fashion-MNIST, from the files in "
      "`folder`.");
  module.def(
      "cifar10",
      [](const FilePath& folder, bool train) { return data::cifar10(folder.text, {train}); },
      "folder"_a, nb::kw_only(), "train"_a = true, without_gil,
      "The binary version of CIFAR-10, from the files in `folder`.");
  module.def(
      "cifar100",
      [](const FilePath& folder, bool train, bool coarse) {
        return data::cifar100(folder.text, {train, coarse});
      },
      "folder"_a, nb::kw_only(), "train"_a = true, "coarse"_a = false, without_gil,
      "The binary version of CIFAR-100. With `coarse`, the labels are the 20 superclasses.");
}

}  // namespace

void bind_image_datasets(nb::module_& module) {
  bind_folder(module);
  bind_image_records(module);
  bind_small_images(module);
}

}  // namespace glueball::python
