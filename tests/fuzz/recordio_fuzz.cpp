#include "fuzz/mutations.h"
#include "glueball/data/image_records.h"

namespace glueball::fuzz {

/// An input is the text of a .idx file, which may be empty, then this, and then a .rec file.
constexpr char separator = '|';

void read(const std::string& contents) {
  const std::size_t end = contents.find(separator);
  const std::string path = as_file("records.rec", contents.substr(end + 1));
  succeeds([&] {
    data::RecordReader reader(path);
    while (const std::optional<std::string> record = reader.next()) {
      succeeds([&] { data::unpack_record(*record); });
    }
  });
  data::ImageRecordsOptions options = {.image = {.max_pixels = 1 << 14}};
  if (end > 0) {
    options.index = as_file("index.idx", contents.substr(0, end));
  }
  for (const auto labels : {data::RecordLabels::classes, data::RecordLabels::stored}) {
    options.labels = labels;
    const data::ImageRecords images(path, options);
    for (std::int64_t i = 0; i < images.size(); ++i) {
      succeeds([&] { images.get(i); });
    }
  }
}

std::string mutate(std::string contents, Random& random) {
  const std::size_t end = std::min(contents.find(separator), contents.size());
  return random() % 4 == 0 ? mutate_text(contents.substr(0, end), random) + contents.substr(end)
                           : mutate_bytes(std::move(contents), random);
}

}  // namespace glueball::fuzz
