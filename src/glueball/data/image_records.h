#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "glueball/data/dataset.h"
#include "glueball/data/image.h"
#include "glueball/data/records.h"

// Records that hold labels and an encoded image, as MXNet's `im2rec` writes them.

namespace glueball::data {

/// What comes before the image in a record.
struct RecordHeader {
  /// One number, or an array that is not empty.
  std::variant<float, std::vector<float>> label = 0.0F;
  std::uint64_t id = 0;
  std::uint64_t id2 = 0;
  bool operator==(const RecordHeader&) const = default;
};

/// The record of `header` and `payload`, which is usually a JPEG or a PNG.
std::string pack_record(const RecordHeader& header, std::string_view payload);

/// The parts of a record. The payload is a view of it.
struct UnpackedRecord {
  RecordHeader header;
  std::string_view payload;
};

/// The inverse of `pack_record`. A record that is too short for its header raises `FormatError`.
UnpackedRecord unpack_record(std::string_view record);

/// What `ImageRecords` gives as a sample's label.
enum class RecordLabels : std::uint8_t {
  classes,  ///< An int64. A record must have one whole number; of a face set's, the first counts.
  stored,   ///< The float32 number or array of the header.
};

/// Options of `ImageRecords`.
struct ImageRecordsOptions {
  ImageOptions image = {};
  RecordLabels labels = RecordLabels::classes;
  /// As in `RecordFileOptions`.
  std::optional<std::string> index = std::nullopt;
};

/// The images and labels in a .rec file. In a face set, record 0 has no image but says where the
/// images end and the records of identities begin; only the images are samples.
class ImageRecords : public Dataset {
 public:
  explicit ImageRecords(const std::string& path, const ImageRecordsOptions& options = {});

  std::int64_t size() const override { return std::ssize(positions_); }
  Tree get(std::int64_t index) const override;

 private:
  Tensor label_of(const RecordHeader& header, const std::string& place) const;

  ImageRecordsOptions options_;
  RecordFile file_;
  bool is_face_set_ = false;
  std::vector<std::int64_t> positions_;
};

}  // namespace glueball::data
