#include "glueball/ops/elementwise.h"

#include <cstring>
#include <optional>

namespace glueball::elementwise {
namespace {

// The dtype that a host number of the same kind gets. These are ordered as the kinds are.
DType default_of_kind(DType dtype) {
  if (is_floating(dtype)) {
    return DType::float32;
  }
  return is_integer(dtype) ? DType::int64 : DType::boolean;
}

}  // namespace

DType common_dtype(std::span<const Layout* const> layouts) {
  std::optional<DType> strong;
  DType weak = DType::boolean;
  for (const Layout* layout : layouts) {
    if (layout->weak) {
      weak = std::max(weak, default_of_kind(layout->dtype));
    } else {
      strong = strong && *strong != layout->dtype ? promote_types(*strong, layout->dtype)
                                                  : layout->dtype;
    }
  }
  return strong && default_of_kind(*strong) >= weak ? *strong : weak;
}

void check_fits(Call& call, int i, DType dtype) {
  const Layout& layout = call.input(i);
  if (!layout.weak || !is_integer(layout.dtype) || !is_integer(dtype) || layout.dtype == dtype ||
      layout.count() == 0) {
    return;
  }
  std::int64_t value = 0;
  std::memcpy(&value, call.read(i), sizeof(value));
  if (layout.dtype == DType::uint64) {
    fail("{}: the number {} does not fit in {}", call.name(), static_cast<std::uint64_t>(value),
         dtype);
  }
  const std::int64_t excess =
      value >> std::min<std::int64_t>(8 * size_of(dtype) - (is_unsigned(dtype) ? 0 : 1), 63);
  if (excess != 0 && (is_unsigned(dtype) || excess != -1)) {
    fail("{}: the number {} does not fit in {}; cast the tensor to a wider dtype", call.name(),
         value, dtype);
  }
}

DType infer_dtype(Call& call, Domain domain, int first) {
  SmallVector<const Layout*, 4> layouts;
  for (int i = first; i < call.input_count(); ++i) {
    layouts.push_back(&call.input(i));
  }
  const DType dtype = common_dtype(layouts);
  const bool refuses_floats = domain == Domain::bits || domain == Domain::integer;
  const bool refuses_bool = domain == Domain::number || domain == Domain::integer;
  if ((refuses_floats && is_floating(dtype)) || (refuses_bool && dtype == DType::boolean)) {
    fail<TypeError>("{}: is not defined for {}; cast the operands with astype", call.name(), dtype);
  }
  if (is_floating(dtype)) {
    return dtype;
  }
  if (domain == Domain::floating) {
    return DType::float32;
  }
  for (int i = first; i < call.input_count(); ++i) {
    check_fits(call, i, dtype);
  }
  return dtype;
}

}  // namespace glueball::elementwise
