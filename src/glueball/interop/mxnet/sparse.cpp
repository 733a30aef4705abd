#include "glueball/interop/mxnet/sparse.h"

#include "glueball/base/fail.h"
#include "glueball/engine/value.h"

namespace glueball::mxnet {
namespace {

// Nothing in a file backs the dense size, so these bound the memory that a small one can claim.
constexpr std::int64_t bytes_for_any_file = std::int64_t{1} << 30;
constexpr std::int64_t most_growth = 4096;

std::vector<std::int64_t> integers(const Tensor& tensor) {
  if (!is_integer(tensor.dtype())) {
    fail<FormatError>("the indices of a sparse array are {}", tensor.dtype());
  }
  return tensor.to_vector<std::int64_t>();
}

/// The place of each stored row, or element, among those of the dense array.
std::vector<std::int64_t> places_of(const SparseArray& array) {
  const bool is_csr = array.row_starts.defined();
  std::vector<std::int64_t> places = integers(array.indices);
  const std::int64_t limit = array.dims[is_csr ? 1 : 0];
  for (const std::int64_t index : places) {
    if (index < 0 || index >= limit) {
      fail<FormatError>("the index {} is outside a sparse array of shape {}", index, array.dims);
    }
  }
  if (!is_csr || places.empty()) {
    return places;
  }
  const std::vector<std::int64_t> starts = integers(array.row_starts);
  if (std::ssize(starts) != array.dims[0] + 1 || starts.front() != 0 ||
      starts.back() != std::ssize(places) || !std::is_sorted(starts.begin(), starts.end())) {
    fail<FormatError>("the row pointers do not fit a sparse array of shape {} with {} values",
                      array.dims, places.size());
  }
  for (std::int64_t row = 0; row < array.dims[0]; ++row) {
    for (std::int64_t i = starts[row]; i < starts[row + 1]; ++i) {
      places[i] += row * limit;
    }
  }
  return places;
}

}  // namespace

Densifier::Densifier(std::int64_t file_size)
    : bytes_left_(bytes_for_any_file + most_growth * file_size) {}

Tensor Densifier::operator()(const SparseArray& array) {
  const bool is_csr = array.row_starts.defined();
  if (is_csr ? array.dims.size() != 2 : array.dims.empty()) {
    fail<FormatError>("a sparse array cannot have the shape {}", array.dims);
  }
  const DType dtype = array.values.dtype();
  const engine::Layout layout = engine::Layout::dense(dtype, array.dims);
  if (layout.bytes() > bytes_left_) {
    fail<FormatError>(
        "a sparse array of shape {} would take {} bytes when dense, too many for so "
        "small a file",
        array.dims, layout.bytes());
  }
  bytes_left_ -= layout.bytes();

  const std::vector<std::int64_t> places = places_of(array);
  const std::int64_t run = is_csr ? 1 : product({array.dims.begin() + 1, array.dims.end()});
  const std::int64_t count = array.values.size();
  if (places.empty() ? count != 0
                     : count % std::ssize(places) != 0 || count / std::ssize(places) != run) {
    fail<FormatError>("a sparse array of shape {} has {} indices for values of shape {}",
                      array.dims, places.size(), array.values.shape());
  }
  std::vector<std::byte> values(count * size_of(dtype));
  array.values.copy_to(values.data(), dtype);
  const std::int64_t run_bytes = run * size_of(dtype);
  return engine::make_tensor(layout, [&](std::byte* data) {
    std::fill_n(data, layout.bytes(), std::byte{0});
    for (std::int64_t i = 0; i < std::ssize(places); ++i) {
      std::copy_n(values.data() + i * run_bytes, run_bytes, data + places[i] * run_bytes);
    }
  });
}

}  // namespace glueball::mxnet
