#include "glueball/interop/onnx/messages.h"

#include "glueball/base/fail.h"

namespace glueball::onnx {
namespace {

/// A dtype of ours, or else the name of one that we lack.
struct Code {
  std::optional<DType> dtype;
  std::string_view name;
};

constexpr std::array<Code, 29> codes = {{
    {.name = "undefined"},
    {DType::float32},
    {DType::uint8},
    {DType::int8},
    {DType::uint16},
    {DType::int16},
    {DType::int32},
    {DType::int64},
    {.name = "string"},
    {DType::boolean},
    {DType::float16},
    {DType::float64},
    {DType::uint32},
    {DType::uint64},
    {.name = "complex64"},
    {.name = "complex128"},
    {DType::bfloat16},
    {.name = "float8e4m3fn"},
    {.name = "float8e4m3fnuz"},
    {.name = "float8e5m2"},
    {.name = "float8e5m2fnuz"},
    {.name = "uint4"},
    {.name = "int4"},
    {.name = "float4e2m1"},
    {.name = "float8e8m0"},
    {.name = "uint2"},
    {.name = "int2"},
    {.name = "float6e2m3"},
    {.name = "float6e3m2"},
}};

bool is_listed(std::int64_t code) { return code >= 0 && code < std::ssize(codes); }

}  // namespace

int code_of(DType dtype) {
  const auto is_it = [&](const Code& code) { return code.dtype == dtype; };
  return static_cast<int>(std::find_if(codes.begin(), codes.end(), is_it) - codes.begin());
}

std::optional<DType> dtype_with_code(std::int64_t code) {
  return is_listed(code) ? codes[code].dtype : std::nullopt;
}

std::string dtype_name(std::int64_t code) {
  if (!is_listed(code)) {
    return fmt::format("number {}", code);
  }
  return std::string(codes[code].dtype ? to_string(*codes[code].dtype) : codes[code].name);
}

}  // namespace glueball::onnx
