#include <gtest/gtest.h>

#include "glueball/data/image_encoding.h"
#include "glueball/data/image_records.h"
#include "glueball/data/transforms.h"
#include "support/errors.h"
#include "support/files.h"
#include "support/tensors.h"

namespace glueball::testing {
namespace {

using namespace std::string_literals;

TEST(Records, CarryAnImageThroughToItsTransforms) {
  const TemporaryFolder folder;
  data::RecordWriter writer(folder / "a.rec");
  const Tensor image = asarray<std::uint8_t>({0, 255}, {1, 2, 1});
  writer.write(data::pack_record({.label = 7.0F}, data::encode_png(image)));
  writer.close();
  EXPECT_EQ(folder.list(), (std::vector{"a.idx"s, "a.rec"s}));

  const Tree sample = data::ImageRecords(folder / "a.rec", {{data::ImageMode::grey}}).get(0);
  const data::Transform prepare = data::transforms::compose(
      {data::transforms::random_horizontal_flip(1), data::transforms::to_tensor(),
       data::transforms::normalize({0.5}, {0.25})});
  EXPECT_TRUE(holds(prepare(sample[0]), {1, 1, 2}, {2, -2}));
  EXPECT_EQ(sample[1].tensor().item<std::int64_t>(), 7);
}

TEST(Records, DoNotTrustALength) {
  const TemporaryFolder folder;
  write_bytes(folder / "a.rec", "\x0a\x23\xd7\xce\xff\xff\xff\x1f"s);
  EXPECT_TRUE(raises<FormatError>([&] { data::RecordReader(folder / "a.rec").next(); },
                                  {"a.rec", "truncated"}));
}

}  // namespace
}  // namespace glueball::testing
