#include "cli/input_files.h"

#include <unistd.h>

#include "cli/image_input.h"
#include "cli/terminal.h"
#include "cli/words.h"
#include "glueball/base/fail.h"
#include "glueball/base/text.h"
#include "glueball/data/image.h"
#include "glueball/interop/open_file.h"
#include "glueball/io/file.h"
#include "glueball/io/npy.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/logic.h"
#include "glueball/ops/reduction.h"

namespace glueball::cli {
namespace {

using symbol::Variable;

enum class InputKind : std::uint8_t { npy, npz, image };

InputKind kind_of(const std::string& path) {
  FileKind kind = FileKind::unknown;
  std::string start;
  io::read_file(path, [&](std::istream& stream) {
    OpenFile file(stream, path);
    kind = file.kind();
    start = file.read(std::min<std::int64_t>(file.remaining(), 8));
  });
  if (data::is_image(std::as_bytes(std::span(start)))) {
    return InputKind::image;
  }
  if (kind != FileKind::npy && kind != FileKind::zip) {
    fail<FormatError>("{}: an input must be a .npy, .npz, JPEG or PNG file", path);
  }
  return kind == FileKind::npy ? InputKind::npy : InputKind::npz;
}

/// NumPy makes float64 and int64 unless it is told otherwise. A float may be rounded to the
/// model's, but nothing else may change: it could be an index.
Tensor in_dtype_of(const Variable& input, const Tensor& array, const std::string& path) {
  if (!input.dtype || array.dtype() == *input.dtype) {
    return array;
  }
  Tensor converted = astype(array, *input.dtype);
  const Tensor kept = is_floating(array.dtype()) && is_floating(*input.dtype)
                          ? equal(isfinite(converted), isfinite(array))
                          : logical_and(equal(astype(converted, array.dtype()), array),
                                        equal(less(astype(converted, DType::float64), 0),
                                              less(astype(array, DType::float64), 0)));
  if (!all(kept).item<bool>()) {
    fail<TypeError>("{}: the input '{}' is {}, which cannot hold all of these {} values", path,
                    input.name, *input.dtype, array.dtype());
  }
  report("note",
         fmt::format("converted '{}' from {} to {}", input.name, array.dtype(), *input.dtype));
  return converted;
}

class Reader {
 public:
  Reader(const nn::SymbolBlock& model, const ImageFlags& image_flags)
      : model_(model.symbol()),
        image_flags_(image_flags),
        inputs_(model.inputs()),
        tensors_(inputs_.size()) {}

  void read(const std::string& word) {
    // Names and paths may both have a '=' in them.
    for (const Variable& input : inputs_) {
      if (word.starts_with(input.name + "=")) {
        read_for(input, word.substr(input.name.size() + 1));
        return;
      }
    }
    if (const std::size_t equals = word.find('=');
        equals != std::string::npos && access(word.c_str(), F_OK) != 0) {
      fail("--input: there is no input '{}'; the model takes {}", word.substr(0, equals),
           input_names(model_));
    }
    if (inputs_.size() == 1) {
      read_for(inputs_[0], word);
    } else if (kind_of(word) == InputKind::npz) {
      read_by_names(word);
    } else {
      fail("--input {0}: write NAME={0}, as the model takes {1}", word, input_names(model_));
    }
  }

  Tensors finish() {
    if (!saw_image_ && image_flags_ != ImageFlags()) {
      fail("--size, --mean and the like are for images, and no input is a JPEG or a PNG");
    }
    return std::move(tensors_);
  }

 private:
  void read_for(const Variable& input, const std::string& path) {
    switch (kind_of(path)) {
      case InputKind::npy:
        set(input, io::load_npy(path), path);
        break;
      case InputKind::npz:
        set(input, array_for(input, path), path);
        break;
      case InputKind::image:
        saw_image_ = true;
        set(input, image_input(path, image_flags_, input, model_), path);
        break;
    }
  }

  static Tensor array_for(const Variable& input, const std::string& path) {
    const std::vector<io::NamedTensor> arrays = io::load_npz(path);
    std::vector<std::string> names;
    for (const io::NamedTensor& array : arrays) {
      if (array.name == input.name || arrays.size() == 1) {
        return array.tensor;
      }
      names.push_back(array.name);
    }
    fail<KeyError>("{}: none of its arrays is called '{}': it has [{}]", path, input.name,
                   comma_list(names));
  }

  void read_by_names(const std::string& path) {
    bool matched = false;
    for (const io::NamedTensor& array : io::load_npz(path)) {
      const auto input = std::ranges::find(inputs_, array.name, &Variable::name);
      if (input == inputs_.end()) {
        report("note", fmt::format("{}: left out '{}', which is no input", path, array.name));
      } else {
        set(*input, array.tensor, path);
        matched = true;
      }
    }
    if (!matched) {
      fail<KeyError>("{}: no array is named for an input; the model takes {}", path,
                     input_names(model_));
    }
  }

  void set(const Variable& input, const Tensor& array, const std::string& path) {
    Tensor& tensor = tensors_[&input - inputs_.data()];
    if (tensor.defined()) {
      fail("{}: the input '{}' is given twice", path, input.name);
    }
    tensor = in_dtype_of(input, array, path);
  }

  const Symbol& model_;
  const ImageFlags& image_flags_;
  const std::vector<Variable> inputs_;
  Tensors tensors_;
  bool saw_image_ = false;
};

}  // namespace

Tensors read_inputs(const std::vector<std::string>& words, const ImageFlags& image_flags,
                    const nn::SymbolBlock& model) {
  Reader reader(model, image_flags);
  for (const std::string& word : words) {
    reader.read(word);
  }
  return reader.finish();
}

}  // namespace glueball::cli
