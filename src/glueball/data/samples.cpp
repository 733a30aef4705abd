#include "glueball/data/samples.h"

#include <algorithm>

#include "glueball/base/fail.h"
#include "glueball/ops/indexing.h"

namespace glueball::data {

using Kind = Tree::Kind;

std::optional<Dims> shape_of_numbers(const Tree& tree) {
  if (tree.kind() == Kind::boolean || tree.kind() == Kind::integer || tree.kind() == Kind::real) {
    return Dims();
  }
  if (tree.kind() != Kind::list) {
    return std::nullopt;
  }
  const std::vector<Tree>& items = tree.items();
  const std::optional<Dims> inner = items.empty() ? Dims() : shape_of_numbers(items[0]);
  if (!inner) {
    return std::nullopt;
  }
  for (std::size_t i = 1; i < items.size(); ++i) {
    if (shape_of_numbers(items[i]) != inner) {
      return std::nullopt;
    }
  }
  Dims dims = {std::ssize(items)};
  for (const std::int64_t extent : *inner) {
    dims.push_back(extent);
  }
  return dims;
}

bool has_fields(const Tree& tree) {
  if (tree.kind() != Kind::list) {
    return tree.kind() == Kind::tuple || tree.kind() == Kind::dict;
  }
  const auto is_string = [](const Tree& item) { return item.kind() == Kind::string; };
  return !shape_of_numbers(tree) && !std::ranges::all_of(tree.items(), is_string);
}

Tree with_items(const Tree& model, std::vector<Tree> items) {
  if (model.kind() != Kind::dict) {
    return (model.kind() == Kind::list ? Tree::list : Tree::tuple)(std::move(items));
  }
  std::vector<Tree::Field> fields;
  for (std::size_t i = 0; i < items.size(); ++i) {
    fields.push_back({model.keys()[i], std::move(items[i])});
  }
  return Tree::dict(std::move(fields));
}

Tree emptied(const Tree& batch) {
  const Kind kind = batch.kind();
  if (kind == Kind::opaque) {
    fail<TypeError>(
        "DataLoader: cannot make an empty batch like {}; let batchify return tensors, lists, "
        "tuples and dicts",
        to_string(batch));
  }
  if (kind == Kind::tensor && batch.tensor().rank() > 0) {
    return batch.tensor()[Slice(0, 0)];
  }
  if (kind == Kind::list && batch.items().size() == 1) {
    return Tree::list({});
  }
  if (kind != Kind::list && kind != Kind::tuple && kind != Kind::dict) {
    return batch;
  }
  std::vector<Tree> items;
  for (const Tree& item : batch.items()) {
    items.push_back(emptied(item));
  }
  return with_items(batch, std::move(items));
}

void check_indices(std::string_view who, std::span<const std::int64_t> indices, std::int64_t size) {
  for (const std::int64_t index : indices) {
    if (index < 0 || index >= size) {
      fail<IndexError>("{}: there is no sample {} in a dataset of {}", who, index, size);
    }
  }
}

}  // namespace glueball::data
