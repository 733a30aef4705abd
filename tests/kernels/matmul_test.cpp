#include "glueball/kernels/gemm/matmul.h"

#include <gtest/gtest.h>

#include <limits>

#include "kernels/gemm_support.h"
#include "support/machines.h"

namespace glueball::testing::gemm {
namespace {

struct Sizes {
  std::int64_t batch;
  std::int64_t rows;
  std::int64_t depth;
  std::int64_t columns;
};

constexpr Layout layouts[] = {Layout::row_major, Layout::column_major, Layout::channels_last,
                              Layout::reversed_with_gaps};

// Between them: several blocks along each axis, several spans, stacks of small and of large
// products, transposed operands that are worth a copy or are read in place, and vectors.
constexpr Sizes large_cases[] = {
    {1, 270, 40, 150}, {1, 13, 800, 270}, {1, 900, 3, 5},  {1, 70, 401, 133}, {2, 3, 17000, 9},
    {300, 3, 20, 7},   {3, 70, 30, 66},   {1, 1, 50, 600}, {1, 530, 9, 270},  {1, 40, 401, 128},
    {1, 1, 823, 700},  {1, 700, 823, 1},  {2, 21, 8300, 1}};

template <class T>
struct Operands {
  Operands(Sizes extents, Layout left_layout, Layout right_layout, Fill fill)
      : sizes(extents),
        left({sizes.batch, sizes.rows, sizes.depth}, left_layout, fill, 1),
        right({sizes.batch, sizes.depth, sizes.columns}, right_layout, fill, 2) {}

  std::vector<T> multiply(kernels::PackCache* cache = nullptr, bool with_epilogue = false) {
    std::vector<T> out(sizes.batch * sizes.rows * sizes.columns, T{77});
    const auto epilogue = double_and_increment(out.data());
    kernels::gemm::matmul<T>(
        {.left = {left.data(), {{sizes.rows, left.strides[1]}}, {{sizes.depth, left.strides[2]}}},
         .right = {right.data(),
                   {{sizes.depth, right.strides[1]}},
                   {{sizes.columns, right.strides[2]}}},
         .left_batch = {{sizes.batch, left.strides[0]}},
         .right_batch = {{sizes.batch, right.strides[0]}},
         .out = out.data(),
         .epilogue = with_epilogue ? kernels::Epilogue(epilogue) : kernels::Epilogue(),
         .cache = cache});
    return out;
  }

  std::vector<T> plain_loop() {
    std::vector<T> out;
    for_each_index({sizes.batch, sizes.rows, sizes.columns}, [&](const Dims& at) {
      const std::int64_t row = at[0] * left.strides[0] + at[1] * left.strides[1];
      const std::int64_t column = at[0] * right.strides[0] + at[2] * right.strides[2];
      T sum = 0;
      for (std::int64_t k = 0; k < sizes.depth; ++k) {
        sum = std::fma(left.data()[row + k * left.strides[2]],
                       right.data()[column + k * right.strides[1]], sum);
      }
      out.push_back(sum);
    });
    return out;
  }

  Sizes sizes;
  Array<T> left;
  Array<T> right;
};

template <class T>
void check_every_tile() {
  for (std::int64_t rows = 1; rows <= 18; ++rows) {
    for (const std::int64_t columns : {1, 4, 7, 8, 12, 16, 21, 24, 32, 48, 64, 75, 144, 272}) {
      Operands<T> operands({1, rows, 5, columns}, Layout::row_major, Layout::row_major,
                           Fill::small_integers);
      const std::vector<T> expected = operands.plain_loop();
      for_each_target([&](const SimdTarget&) {
        EXPECT_TRUE(same_bits(operands.multiply(), expected)) << rows << " by " << columns;
      });
    }
  }
}

TEST(MatmulKernel, EveryShapeOfTileMatchesAPlainLoop) {
  check_every_tile<float>();
  check_every_tile<double>();
}

template <class T>
void check_with_epilogue(Sizes sizes, Layout left, Layout right) {
  SCOPED_TRACE(to_string(Dims{sizes.batch, sizes.rows, sizes.depth, sizes.columns}));
  Operands<T> operands(sizes, left, right, Fill::small_integers);
  std::vector<T> expected = operands.plain_loop();
  for (T& element : expected) {
    element = 2 * element + 1;
  }
  for_each_target([&](const SimdTarget&) {
    kernels::PackCache cache;
    EXPECT_TRUE(same_bits(operands.multiply(nullptr, true), expected));
    EXPECT_TRUE(same_bits(operands.multiply(&cache, true), expected));
  });
}

TEST(MatmulKernel, AnyStridesMatchAPlainLoopAndTheEpilogueSeesEachOutputOnce) {
  for (const Sizes sizes : large_cases) {
    for (const Layout layout : layouts) {
      check_with_epilogue<float>(sizes, layout, layout);
    }
    check_with_epilogue<double>(sizes, Layout::channels_last, Layout::row_major);
    check_with_epilogue<double>(sizes, Layout::row_major, Layout::channels_last);
  }
}

TEST(MatmulKernel, EmptyExtentsGiveZerosOrNothing) {
  for (const Sizes sizes : {Sizes{0, 2, 3, 4}, {2, 0, 3, 4}, {2, 3, 0, 4}, {2, 3, 4, 0}}) {
    check_with_epilogue<float>(sizes, Layout::row_major, Layout::row_major);
  }
}

TEST(MatmulKernel, AShortSumIsOneChainOfFusedMultiplyAdds) {
  Operands<float> operands({1, 7, 384, 19}, Layout::row_major, Layout::row_major, Fill::fractions);
  for_each_target([&](const SimdTarget& target) {
    if (target.fused_multiply_add) {
      EXPECT_TRUE(same_bits(operands.multiply(), operands.plain_loop()));
    }
  });
}

TEST(MatmulKernel, BitsDependOnNeitherMachineNorStridesNorCache) {
  for (const Sizes sizes : large_cases) {
    const std::vector<float> expected =
        Operands<float>(sizes, Layout::row_major, Layout::row_major, Fill::fractions).multiply();
    for (const Layout layout : layouts) {
      Operands<float> operands(sizes, layout, layout, Fill::fractions);
      for_each_equivalent_machine([&] {
        kernels::PackCache cache;
        EXPECT_TRUE(same_bits(operands.multiply(), expected));
        EXPECT_TRUE(same_bits(operands.multiply(&cache), expected));
      });
    }
  }
}

TEST(MatmulKernel, ARowDoesNotDependOnTheRowsAfterIt) {
  const auto product_of = [](std::int64_t rows) {
    return Operands<float>({1, rows, 900, 70}, Layout::row_major, Layout::row_major,
                           Fill::fractions)
        .multiply();
  };
  const std::vector<float> all = product_of(50);
  for (const std::int64_t rows : {1, 2, 3, 7, 13}) {
    EXPECT_TRUE(same_bits(product_of(rows), {all.begin(), all.begin() + rows * 70}));
  }
}

TEST(MatmulKernel, AVectorGivesTheBitsOfARowOrAColumnOfAMatrix) {
  for (const std::int64_t depth : {1, 3, 4, 16, 23, 385, 900}) {
    constexpr std::int64_t side = 37;
    Operands<float> operands({1, side, depth, side}, Layout::row_major, Layout::channels_last,
                             Fill::fractions);
    ASSERT_EQ(operands.right.strides[1], 1);
    for_each_target([&](const SimdTarget&) {
      operands.sizes = {1, side, depth, side};
      const std::vector<float> all = operands.multiply();
      std::vector<float> column;
      for (std::int64_t i = 0; i < side; ++i) {
        column.push_back(all[i * side]);
      }
      operands.sizes = {1, 1, depth, side};
      EXPECT_TRUE(same_bits(operands.multiply(), {all.begin(), all.begin() + side})) << depth;
      operands.sizes = {1, side, depth, 1};
      EXPECT_TRUE(same_bits(operands.multiply(), column)) << depth;
    });
  }
}

TEST(MatmulKernel, AnInfinityStaysInItsOwnRow) {
  Operands<float> operands({1, 7, 3, 5}, Layout::row_major, Layout::row_major, Fill::fractions);
  operands.left[{0, 3, 1}] = std::numeric_limits<float>::infinity();
  const std::vector<float> out = operands.multiply();
  for (std::size_t i = 0; i < out.size(); ++i) {
    EXPECT_EQ(std::isfinite(out[i]), i / 5 != 3);
  }
}

TEST(MatmulKernel, IntegersWrap) {
  const std::int64_t left[] = {std::numeric_limits<std::int64_t>::max(), 1, -2, 3};
  const std::int64_t right[] = {2, 5};
  std::vector<std::int64_t> out(2);
  kernels::gemm::matmul<std::int64_t>({.left = {left, {{2, 2}}, {{2, 1}}},
                                       .right = {right, {{2, 1}}, {{1, 1}}},
                                       .out = out.data()});
  EXPECT_EQ(out, (std::vector<std::int64_t>{3, 11}));
}

}  // namespace
}  // namespace glueball::testing::gemm
