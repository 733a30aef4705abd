#include "glueball/data/batching.h"

#include <algorithm>

#include "glueball/base/fail.h"
#include "glueball/data/samples.h"
#include "glueball/engine/value.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/joining.h"

namespace glueball::data {
namespace {

using engine::layout_of;
using Kind = Tree::Kind;

/// One field of every sample of a batch.
using Column = std::vector<Tree>;

void check_not_empty(const Column& samples) {
  if (samples.empty()) {
    fail("a batch needs at least one sample");
  }
}

[[noreturn]] void misfit(const Tree& first, const Tree& other, std::size_t position,
                         std::string_view advice = "") {
  throw Misfit(fmt::format("item {} of the batch has {} where the first has {}{}", position,
                           to_string(other), to_string(first), advice),
               position);
}

/// What `record` has for that field of `first`, or null.
const Tree* field_like(const Tree& first, std::size_t field, const Tree& record) {
  if (first.kind() != Kind::dict) {
    return &record.items()[field];
  }
  const auto key = std::ranges::find(record.keys(), first.keys()[field]);
  return key == record.keys().end() ? nullptr : &record.items()[key - record.keys().begin()];
}

/// Batches records with `join`, which gets each field's number and its column.
Tree join_fields(const Column& records, FunctionRef<Tree(std::size_t, const Column&)> join) {
  const Tree& first = records[0];
  std::vector<Column> columns(first.items().size());
  for (std::size_t i = 0; i < records.size(); ++i) {
    if (records[i].kind() != first.kind() || records[i].items().size() != columns.size()) {
      misfit(first, records[i], i);
    }
    for (std::size_t field = 0; field < columns.size(); ++field) {
      const Tree* item = field_like(first, field, records[i]);
      if (item == nullptr) {
        misfit(first, records[i], i);
      }
      columns[field].push_back(*item);
    }
  }
  std::vector<Tree> joined;
  for (std::size_t field = 0; field < columns.size(); ++field) {
    joined.push_back(join(field, columns[field]));
  }
  // In a batch, a list always has an item for each sample.
  return first.kind() == Kind::dict ? with_items(first, std::move(joined))
                                    : Tree::tuple(std::move(joined));
}

/// The dtype that holds all numbers in `tree`. Lists without any have none.
std::optional<DType> dtype_of_numbers(const Tree& tree, std::optional<DType> so_far) {
  if (tree.kind() == Kind::list) {
    for (const Tree& item : tree.items()) {
      so_far = dtype_of_numbers(item, so_far);
    }
    return so_far;
  }
  if (tree.kind() == Kind::real || so_far == DType::float32) {
    return DType::float32;
  }
  return tree.kind() == Kind::integer || so_far == DType::int64 ? DType::int64 : DType::boolean;
}

template <class T>
void write_numbers(const Tree& tree, T*& out) {
  if (tree.kind() == Kind::list) {
    for (const Tree& item : tree.items()) {
      write_numbers(item, out);
    }
  } else if (tree.kind() == Kind::integer) {
    *out++ = static_cast<T>(tree.integer().untraced());
  } else {
    *out++ = static_cast<T>(tree.kind() == Kind::real ? tree.real() : tree.boolean() ? 1 : 0);
  }
}

Tensor from_numbers(const Tree& tree, const Dims& dims, DType dtype) {
  check_shape("batching", dims);
  return engine::make_tensor(engine::Layout::dense(dtype, dims), [&](std::byte* bytes) {
    const auto write = [&](auto* out) { write_numbers(tree, out); };
    if (dtype == DType::float32) {
      write(reinterpret_cast<float*>(bytes));
    } else if (dtype == DType::int64) {
      write(reinterpret_cast<std::int64_t*>(bytes));
    } else {
      write(reinterpret_cast<bool*>(bytes));
    }
  });
}

/// Whether `tree` is a tensor or numbers. An empty list might as well be one of strings.
bool is_array(const Tree& tree) {
  if (tree.kind() == Kind::list && tree.items().empty()) {
    return false;
  }
  return tree.kind() == Kind::tensor || shape_of_numbers(tree);
}

bool is_list_of_strings(const Tree& tree) {
  return tree.kind() == Kind::list && !has_fields(tree) && !shape_of_numbers(tree);
}

/// The column as tensors of one dtype.
Tensors to_tensors(const Column& column) {
  const bool are_tensors = column[0].kind() == Kind::tensor;
  std::vector<Dims> shapes;
  std::optional<DType> dtype;
  for (std::size_t i = 0; i < column.size(); ++i) {
    const Tree& item = column[i];
    if (are_tensors) {
      if (item.kind() != Kind::tensor || item.tensor().dtype() != column[0].tensor().dtype()) {
        misfit(column[0], item, i);
      }
    } else if (std::optional<Dims> shape = shape_of_numbers(item)) {
      shapes.push_back(std::move(*shape));
      dtype = dtype_of_numbers(item, dtype);
    } else {
      misfit(column[0], item, i);
    }
  }
  Tensors tensors;
  for (std::size_t i = 0; i < column.size(); ++i) {
    tensors.push_back(are_tensors
                          ? column[i].tensor()
                          : from_numbers(column[i], shapes[i], dtype.value_or(DType::int64)));
  }
  return tensors;
}

Tree stack_tensors(const Tensors& tensors) {
  for (std::size_t i = 1; i < tensors.size(); ++i) {
    if (layout_of(tensors[i]).dims != layout_of(tensors[0]).dims) {
      misfit(tensors[0], tensors[i], i, "; give them one shape, or batch them with pad_samples");
    }
  }
  return stack(tensors);
}

/// The shape of one step of the sequences. An empty list does not say what its steps would be.
Dims step_shape(const Tensors& sequences) {
  const auto says = [](const Tensor& sequence) { return layout_of(sequence).dims != Dims{0}; };
  const auto found = std::ranges::find_if(sequences, says);
  const Tensor& model = found == sequences.end() ? sequences[0] : *found;
  const Dims& dims = layout_of(model).dims;
  for (std::size_t i = 0; i < sequences.size(); ++i) {
    const Dims& own = layout_of(sequences[i]).dims;
    if (own.empty() || dims.empty() ||
        (says(sequences[i]) &&
         !std::equal(own.begin() + 1, own.end(), dims.begin() + 1, dims.end()))) {
      misfit(model, sequences[i], i, "; only the first axis is padded");
    }
  }
  return Dims(dims.begin() + 1, dims.end());
}

Tree pad_tensors(const Tensors& sequences, const PaddingOptions& options) {
  if (std::ranges::all_of(sequences, [](const Tensor& x) { return x.rank() == 0; })) {
    return stack(sequences);
  }
  const Dims step = step_shape(sequences);
  const DType dtype = sequences[0].dtype();
  const Tensor filler = astype(asarray(options.value), dtype);
  if (!is_floating(dtype) && filler.item<double>() != options.value) {
    fail("pad_samples: {} cannot hold the value {}", dtype, options.value);
  }
  std::vector<std::int64_t> lengths;
  for (const Tensor& sequence : sequences) {
    lengths.push_back(layout_of(sequence).dims[0]);
  }
  Dims dims = {std::ssize(lengths), round_up(std::ranges::max(lengths), options.multiple)};
  for (const std::int64_t extent : step) {
    dims.push_back(extent);
  }
  const Tensor background = full(Shape(dims), filler, dtype);
  const std::int64_t row_bytes = dims[1] * product(step) * size_of(dtype);
  Tensor padded = engine::make_tensor(engine::Layout::dense(dtype, dims), [&](std::byte* bytes) {
    background.copy_to(bytes, dtype);
    for (std::size_t i = 0; i < sequences.size(); ++i) {
      sequences[i].copy_to(bytes + i * row_bytes, dtype);
    }
  });
  return options.lengths ? Tree::tuple({padded, asarray(lengths)}) : Tree(std::move(padded));
}

/// Batches `column`, with `join_tensors` for each field that is an array.
Tree join(const Column& column, FunctionRef<Tree(const Tensors&)> join_tensors) {
  check_not_empty(column);
  if (has_fields(column[0])) {
    return join_fields(column, [&](std::size_t, const Column& c) { return join(c, join_tensors); });
  }
  const bool has_strings = std::ranges::any_of(column, is_list_of_strings);
  if (is_array(column[0]) || (column[0].kind() == Kind::list && !has_strings)) {
    return join_tensors(to_tensors(column));
  }
  for (std::size_t i = 1; i < column.size(); ++i) {
    if (is_array(column[i]) || has_fields(column[i])) {
      misfit(column[0], column[i], i);
    }
  }
  return Tree::list(column);
}

Tree apply_or_stack(const Batchify& function, const Column& column) {
  return function ? function(column) : stack_samples(column);
}

}  // namespace

Tree stack_samples(const std::vector<Tree>& samples) {
  return join(samples, [](const Tensors& tensors) { return stack_tensors(tensors); });
}

Batchify pad_samples(const PaddingOptions& options) {
  if (options.multiple < 1 || options.multiple > max_elements) {
    fail("pad_samples: multiple must be from 1 to {}, not {}", max_elements, options.multiple);
  }
  return [options](const Column& samples) {
    return join(samples, [&](const Tensors& tensors) { return pad_tensors(tensors, options); });
  };
}

Batchify by_position(std::vector<Batchify> functions) {
  return [functions = std::move(functions)](const Column& samples) {
    check_not_empty(samples);
    const Tree& first = samples[0];
    if (!has_fields(first) || first.kind() == Kind::dict ||
        first.items().size() != functions.size()) {
      fail("batching by position: needs tuples of {}, but a sample is {}", functions.size(),
           to_string(first));
    }
    return join_fields(samples, [&](std::size_t field, const Column& column) {
      return apply_or_stack(functions[field], column);
    });
  };
}

Batchify by_key(std::map<std::string, Batchify> functions) {
  return [functions = std::move(functions)](const Column& samples) {
    check_not_empty(samples);
    const Tree& first = samples[0];
    if (first.kind() != Kind::dict) {
      fail("batching by key: needs dicts, but a sample is {}", to_string(first));
    }
    for (const auto& [key, function] : functions) {
      if (std::ranges::find(first.keys(), key) == first.keys().end()) {
        fail<KeyError>("batching by key: there is no '{}' in {}", key, to_string(first));
      }
    }
    return join_fields(samples, [&](std::size_t field, const Column& column) {
      const auto found = functions.find(first.keys()[field]);
      return found == functions.end() ? stack_samples(column)
                                      : apply_or_stack(found->second, column);
    });
  };
}

}  // namespace glueball::data
