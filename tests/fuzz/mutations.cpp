#include "fuzz/mutations.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>
#include <vector>

extern "C" std::size_t LLVMFuzzerMutate(char* data, std::size_t size, std::size_t capacity);

namespace glueball::fuzz {
namespace {

constexpr auto npos = std::string::npos;

bool one_in(unsigned count, Random& random) { return random() % count == 0; }

/// A small integer, or one at which some arithmetic is likely to overflow.
std::int64_t odd_integer(Random& random) {
  if (one_in(2, random)) {
    return static_cast<std::int64_t>(random() % 10) - 3;
  }
  constexpr std::array powers = {8, 16, 31, 32, 48, 62, 63};
  const std::uint64_t near = (std::uint64_t{1} << powers[random() % powers.size()]) - random() % 2;
  return static_cast<std::int64_t>(one_in(3, random) ? -near : near);
}

std::string odd_number(Random& random) {
  constexpr std::array floats = {"0.5", "1e-30", "1e30", "-1e300", "nan", "inf"};
  return one_in(8, random) ? floats[random() % floats.size()] : std::to_string(odd_integer(random));
}

/// Where each number starts, but for those that are part of a name.
std::vector<std::size_t> numbers_in(std::string_view text) {
  std::vector<std::size_t> starts;
  for (std::size_t i = 1; i < text.size(); ++i) {
    if (std::string_view("-0123456789").find(text[i]) != npos &&
        std::string_view(" \"([,:").find(text[i - 1]) != npos) {
      starts.push_back(i);
    }
  }
  return starts;
}

struct Field {
  protozero::pbf_tag_type tag;
  protozero::pbf_wire_type type;
  /// The whole field, and what follows its tag and any length.
  std::string_view whole;
  std::string_view contents;
};

/// The fields of `message`, or none if it is no protocol buffer.
std::vector<Field> fields_of(std::string_view message) try {
  std::vector<Field> fields;
  protozero::pbf_reader reader(message.data(), message.size());
  for (const char* start = message.data(); reader.next(); start = reader.data().data()) {
    Field field = {reader.tag(), reader.wire_type()};
    const char* contents = reader.data().data();
    if (field.type == protozero::pbf_wire_type::length_delimited) {
      contents = reader.get_view().data();
    } else {
      reader.skip();
    }
    field.whole = {start, reader.data().data()};
    field.contents = {contents, reader.data().data()};
    fields.push_back(field);
  }
  return fields;
} catch (const protozero::exception&) {
  return {};
}

std::string mutate_field(const Field& field, Random& random) {
  if (one_in(12, random)) {
    return one_in(2, random) ? "" : std::string(field.whole).append(field.whole);
  }
  std::string changed;
  protozero::pbf_writer writer(changed);
  if (field.type == protozero::pbf_wire_type::varint) {
    writer.add_int64(field.tag, odd_integer(random));
  } else if (field.type == protozero::pbf_wire_type::length_delimited) {
    writer.add_bytes(field.tag, mutate_message(std::string(field.contents), random));
  } else {
    writer.add_float(field.tag, std::strtof(odd_number(random).c_str(), nullptr));
  }
  return changed;
}

}  // namespace

std::string mutate_bytes(std::string bytes, Random& random) {
  const std::size_t size = bytes.size();
  if (const std::size_t width = one_in(2, random) ? 4 : 8; size >= width && one_in(2, random)) {
    const std::int64_t value = odd_integer(random);
    std::memcpy(&bytes[random() % (size / width) * width], &value, width);
    return bytes;
  }
  bytes.resize(size + 64);
  bytes.resize(LLVMFuzzerMutate(bytes.data(), size, bytes.size()));
  return bytes;
}

std::string mutate_text(std::string text, Random& random) {
  const std::vector<std::size_t> numbers = numbers_in(text);
  if (numbers.empty() || one_in(4, random)) {
    return mutate_bytes(std::move(text), random);
  }
  if (one_in(5, random)) {
    const std::size_t comma = text.find(',', random() % text.size());
    if (comma != npos) {
      const std::string item = text.substr(comma, text.find_first_of(",)]}", comma + 1) - comma);
      return text.replace(comma, item.size(), one_in(2, random) ? "" : item + item);
    }
  }
  const std::size_t start = numbers[random() % numbers.size()];
  return text.replace(start, text.find_first_not_of("-.0123456789e", start) - start,
                      odd_number(random));
}

std::string mutate_message(std::string message, Random& random) {
  const std::vector<Field> fields = fields_of(message);
  if (fields.empty() || one_in(24, random)) {
    return mutate_bytes(std::move(message), random);
  }
  // Favouring the long fields leads into the graph, and away from the few numbers beside it.
  const char* place = &message[random() % message.size()];
  const Field* field = &fields[random() % fields.size()];
  if (!one_in(3, random)) {
    field = &*std::ranges::find_if(fields, [&](const Field& candidate) {
      return place < candidate.whole.data() + candidate.whole.size();
    });
  }
  return message.replace(field->whole.data() - message.data(), field->whole.size(),
                         mutate_field(*field, random));
}

std::string mutate_with_header(std::string file, std::size_t offset, std::size_t width,
                               Random& random) {
  const std::size_t start = offset + width;
  if (file.size() < start || one_in(8, random)) {
    return mutate_bytes(std::move(file), random);
  }
  std::uint64_t length = 0;
  std::memcpy(&length, &file[offset], width);
  const std::string header = mutate_text(file.substr(start, length), random);
  file.replace(start, length, header);
  length = header.size();
  std::memcpy(&file[offset], &length, width);
  return file;
}

}  // namespace glueball::fuzz
