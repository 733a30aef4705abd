#pragma once

#include <cstdint>
#include <string>

#include "glueball/base/function_ref.h"
#include "glueball/io/safetensors.h"

// The bytes of one NumPy array, whether they are a file or a member of an archive.

namespace glueball::io {

/// Puts the next `count` bytes of a source at `destination`, or raises.
using ReadBytes = FunctionRef<void(void* destination, std::int64_t count)>;

/// The array that a source of `size` bytes holds.
Tensor decode_npy(ReadBytes read, std::int64_t size);

/// Makes a tensor of all the `size` bytes of an archive's member, whose `name` lacks its ".npy".
using DecodeMember = FunctionRef<Tensor(std::string_view name, ReadBytes read, std::int64_t size)>;

/// What `decode` makes of each member of the zip archive `bytes`, in order.
std::vector<NamedTensor> decode_npz(std::string_view bytes, DecodeMember decode);

/// The header, and then the row-major elements of `tensor`.
std::string encode_npy(const Tensor& tensor);

}  // namespace glueball::io
