#include "glueball/data/image_folder.h"

#include <filesystem>
#include <map>

#include "glueball/data/image_files.h"
#include "glueball/io/file_error.h"

namespace glueball::data {
namespace {

namespace fs = std::filesystem;

/// What systems leave among a user's files: `.DS_Store`, `._photo.jpg`, and folders of thumbnails.
bool is_hidden(const std::string& name) {
  return name.starts_with('.') || name == "__MACOSX" || name == "@eaDir" || name == "Thumbs.db" ||
         name == "desktop.ini";
}

/// Images of formats that cannot be decoded count too: an error is better than a smaller dataset.
bool is_image_name(const fs::path& path) {
  constexpr std::array extensions = {".jpg", ".jpeg", ".jpe",  ".jfif", ".png",  ".bmp", ".gif",
                                     ".tif", ".tiff", ".webp", ".heic", ".avif", ".ppm", ".pgm"};
  return std::ranges::find(extensions, lower_case_extension(path)) != extensions.end();
}

bool is_folder(const fs::directory_entry& entry) {
  std::error_code broken_link;
  return entry.is_directory(broken_link);
}

std::vector<fs::directory_entry> visible_entries(const fs::path& folder) {
  std::vector<fs::directory_entry> entries;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    if (!is_hidden(entry->path().filename())) {
      entries.push_back(*entry);
    }
  }
  if (error) {
    io::fail_on(folder, "list the folder", error.value());
  }
  std::ranges::sort(entries, {}, [](const fs::directory_entry& entry) -> const std::string& {
    return entry.path().native();
  });
  return entries;
}

/// A walk that takes each folder's own files before those of the folders in it.
struct Walk {
  std::vector<ImageFolder::Item> items;
  std::vector<std::string> ignored;
  /// The folders that lead to the present one.
  std::vector<fs::path> ancestors;

  void visit(const fs::path& folder, std::int64_t label) {
    if (std::ranges::any_of(ancestors, [&](const fs::path& ancestor) {
          std::error_code unreadable;
          return fs::equivalent(ancestor, folder, unreadable);
        })) {
      ignored.push_back(folder);
      return;
    }
    std::vector<fs::path> folders;
    for (const fs::directory_entry& entry : visible_entries(folder)) {
      if (is_folder(entry)) {
        folders.push_back(entry.path());
      } else if (is_image_name(entry.path())) {
        items.push_back({entry.path(), label});
      } else {
        ignored.push_back(entry.path());
      }
    }
    ancestors.push_back(folder);
    for (const fs::path& inner : folders) {
      visit(inner, label);
    }
    ancestors.pop_back();
  }
};

std::map<std::string, std::int64_t> labels_of(const std::vector<std::string>& classes) {
  std::map<std::string, std::int64_t> labels;
  for (const std::string& name : classes) {
    if (!labels.emplace(name, labels.size()).second) {
      fail("ImageFolder: classes has \"{}\" twice", name);
    }
  }
  return labels;
}

}  // namespace

ImageFolder::ImageFolder(const std::string& root, const ImageFolderOptions& options)
    : image_options_(options.image), classes_(options.classes) {
  Walk walk = {.ancestors = {root}};
  std::vector<std::string> names;
  for (const fs::directory_entry& entry : visible_entries(root)) {
    if (is_folder(entry)) {
      names.push_back(entry.path().filename());
    } else {
      walk.ignored.push_back(entry.path());
    }
  }
  if (classes_.empty()) {
    classes_ = names;
  }
  const std::map<std::string, std::int64_t> labels = labels_of(classes_);
  for (const std::string& name : names) {
    const fs::path folder = fs::path(root) / name;
    if (!labels.contains(name)) {
      fail("{}: this folder is none of the {} classes that were given", folder.native(),
           labels.size());
    }
    const std::size_t before = walk.items.size();
    walk.visit(folder, labels.at(name));
    // A stray folder would shift the label of every class after it.
    if (walk.items.size() == before && options.classes.empty()) {
      fail("{}: this class has no images; remove the folder, or give the classes", folder.native());
    }
  }
  if (walk.items.empty()) {
    fail("{}: there are no images in folders of classes, such as {}", root,
         (fs::path(root) / "cat" / "1.jpg").native());
  }
  items_ = std::move(walk.items);
  ignored_ = std::move(walk.ignored);
}

Tree ImageFolder::get(std::int64_t index) const {
  check_index(index);
  return Tree::tuple(
      {load_image(items_[index].path, image_options_), asarray(items_[index].label)});
}

}  // namespace glueball::data
