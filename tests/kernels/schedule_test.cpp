#include "glueball/kernels/gemm/schedule.h"

#include <gtest/gtest.h>

namespace glueball::testing {
namespace {

using kernels::gemm::Cut;

TEST(Cut, APartOfAUnitGoesToALongerPiece) {
  const Cut rows = {.extent = 49, .unit = 6, .count = 2};
  EXPECT_EQ(rows[0].count, 24);
  EXPECT_EQ(rows[1].count, 25);
}

TEST(Cut, PiecesCoverTheExtentInWholeUnits) {
  for (std::int64_t extent = 1; extent < 70; ++extent) {
    for (const std::int64_t unit : {1, 6, 16}) {
      for (Cut cut = {extent, unit}; (cut.count - 1) * unit < extent; ++cut.count) {
        std::int64_t end = 0;
        for (std::int64_t i = 0; i < cut.count; end += cut[i++].count) {
          ASSERT_TRUE(cut[i].first == end && end % unit == 0);
          ASSERT_TRUE(cut[i].count > 0 && cut[i].count <= cut.longest());
        }
        ASSERT_EQ(end, extent);
      }
    }
  }
}

}  // namespace
}  // namespace glueball::testing
