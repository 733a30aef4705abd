#include "glueball/data/image_records.h"

#include <cmath>
#include <cstring>
#include <numeric>

#include "glueball/base/fail.h"
#include "glueball/io/file.h"

namespace glueball::data {
namespace {

using Labels = std::vector<float>;

/// The start of a record. If `count` is not 0, that many labels follow and replace `label`.
struct StoredHeader {
  std::uint32_t count;
  float label;
  std::uint64_t id;
  std::uint64_t id2;
};
static_assert(sizeof(StoredHeader) == 24);

/// Above this a float32 no longer holds every integer.
constexpr float max_exact = 1 << 24;

bool is_whole(float number) { return std::abs(number) < 0x1p62F && number == std::floor(number); }

std::string place_of(const RecordFile& file, std::int64_t position) {
  return fmt::format("{}: record {}", file.path(), file.keys()[position]);
}

/// The two bounds in a record that holds no image but a range of keys, as those of a face set do.
/// A damaged record is none such; it is reported if it is read as a sample.
std::optional<Labels> range_in(const RecordFile& file, std::int64_t position) {
  try {
    const std::string record = file.at(position);
    const auto [header, payload] = unpack_record(record);
    const Labels* labels = std::get_if<Labels>(&header.label);
    if (payload.empty() && labels != nullptr && labels->size() == 2 &&
        std::ranges::all_of(*labels, is_whole)) {
      return *labels;
    }
    return std::nullopt;
  } catch (const FormatError&) {
    return std::nullopt;
  }
}

/// The key after the last image of a face set, if `file` is one.
std::optional<std::int64_t> end_of_faces(const RecordFile& file) {
  const std::optional<std::int64_t> leader = file.find(0);
  const std::optional<Labels> range = leader ? range_in(file, *leader) : std::nullopt;
  if (!range) {
    return std::nullopt;
  }
  const auto end = static_cast<std::int64_t>(range->front());
  // The largest sets have more images than a float32 can count, so their bound is rounded.
  const auto reach = static_cast<std::int64_t>(range->front() / max_exact);
  std::optional<std::int64_t> first_range;
  for (std::int64_t position = 0; reach > 0 && position < file.size(); ++position) {
    const std::int64_t key = file.keys()[position];
    if (key >= end - reach && key <= end + reach && range_in(file, position)) {
      first_range = std::min(key, first_range.value_or(key));
    }
  }
  return first_range.value_or(end);
}

}  // namespace

std::string pack_record(const RecordHeader& header, std::string_view payload) {
  const Labels* labels = std::get_if<Labels>(&header.label);
  if (labels != nullptr && labels->empty()) {
    fail("pack_record: an array of labels must not be empty");
  }
  const StoredHeader stored = {
      .count = labels != nullptr ? static_cast<std::uint32_t>(labels->size()) : 0,
      .label = labels != nullptr ? 0 : std::get<float>(header.label),
      .id = header.id,
      .id2 = header.id2};
  std::string record(reinterpret_cast<const char*>(&stored), sizeof(stored));
  if (labels != nullptr) {
    record.append(reinterpret_cast<const char*>(labels->data()), labels->size() * sizeof(float));
  }
  return record.append(payload);
}

UnpackedRecord unpack_record(std::string_view record) {
  StoredHeader stored = {};
  if (record.size() < sizeof(stored)) {
    fail<FormatError>("the record has {} bytes, too few for a header of {}", record.size(),
                      sizeof(stored));
  }
  std::memcpy(&stored, record.data(), sizeof(stored));
  record.remove_prefix(sizeof(stored));
  if (stored.count == 0) {
    return {{stored.label, stored.id, stored.id2}, record};
  }
  const std::size_t bytes = stored.count * sizeof(float);
  if (bytes > record.size()) {
    fail<FormatError>("the record's header declares {} labels, but only {} bytes follow it",
                      stored.count, record.size());
  }
  Labels labels(stored.count);
  std::memcpy(labels.data(), record.data(), bytes);
  return {{std::move(labels), stored.id, stored.id2}, record.substr(bytes)};
}

ImageRecords::ImageRecords(const std::string& path, const ImageRecordsOptions& options)
    : options_(options), file_(path, {.index = options.index}), positions_(file_.size()) {
  std::iota(positions_.begin(), positions_.end(), 0);
  if (!file_.has_index()) {
    // Without keys, record 0 can lie anywhere.
    is_face_set_ = std::erase_if(positions_, [this](std::int64_t position) {
                     return range_in(file_, position).has_value();
                   }) > 0;
  } else if (const std::optional<std::int64_t> end = end_of_faces(file_)) {
    is_face_set_ = true;
    std::erase_if(positions_, [&](std::int64_t position) {
      return file_.keys()[position] < 1 || file_.keys()[position] >= *end;
    });
  }
}

Tensor ImageRecords::label_of(const RecordHeader& header, const std::string& place) const {
  if (options_.labels == RecordLabels::stored) {
    return std::visit([](const auto& label) { return asarray(label); }, header.label);
  }
  const Labels* labels = std::get_if<Labels>(&header.label);
  const float label = labels != nullptr ? labels->front() : std::get<float>(header.label);
  if (labels != nullptr && labels->size() > 1 && !is_face_set_) {
    fail("{}: it has {} labels, not one class; set labels to \"stored\"", place, labels->size());
  }
  if (!is_whole(label)) {
    fail("{}: its label {} is no class; set labels to \"stored\"", place, label);
  }
  return asarray(static_cast<std::int64_t>(label));
}

Tree ImageRecords::get(std::int64_t index) const {
  check_index(index);
  const std::string place = place_of(file_, positions_[index]);
  const std::string record = file_.at(positions_[index]);
  UnpackedRecord parts;
  io::locate_errors(place, [&] { parts = unpack_record(record); });
  return Tree::tuple({decode_image(std::as_bytes(std::span(parts.payload)), options_.image, place),
                      label_of(parts.header, place)});
}

}  // namespace glueball::data
