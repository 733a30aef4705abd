#include "glueball/kernels/gemm/convolution.h"

#include <gtest/gtest.h>

#include "glueball/kernels/gemm/overlap_add.h"
#include "glueball/kernels/winograd/convolution.h"
#include "kernels/gemm_support.h"
#include "support/machines.h"

namespace glueball::testing::gemm {
namespace {

using kernels::gemm::Convolution;
using kernels::gemm::Window;

constexpr Layout layouts[] = {Layout::row_major, Layout::channels_last, Layout::column_major,
                              Layout::reversed_with_gaps};

constexpr Window same(std::int64_t extent) {
  return {.input = extent, .output = extent, .taps = 3, .padding = 1};
}

constexpr Window halving(std::int64_t output, std::int64_t taps) {
  return {.input = 2 * output, .output = output, .taps = taps, .stride = 2, .padding = taps / 2};
}

// Between them: slabs of samples and bands of lines, several depth blocks, stems, pointwise and
// depthwise layers, and enough work for threads.
std::vector<Convolution> large_cases() {
  return {{5, 1, 16, 1, {same(28), same(28)}},
          {7, 15, 32, 1, {same(14), same(14)}},
          {1, 3, 10, 1, {halving(50, 5), halving(46, 5)}},
          {2, 70, 133, 1, {same(5), same(2)}},
          {2, 80, 40, 1, {halving(6, 1), halving(5, 1)}},
          {2, 43, 43, 43, {same(40), halving(30, 3)}},
          {2, 24, 36, 6, {same(15), same(17)}},
          {1, 2, 3, 1, {same(3000)}}};
}

Convolution random_case(std::minstd_rand& random) {
  const auto between = [&](std::int64_t low, std::int64_t high) {
    return low + static_cast<std::int64_t>(random() % (high - low + 1));
  };
  const std::int64_t groups = between(1, 3);
  Convolution sizes = {between(1, 2), groups * between(1, 3), groups * between(1, 3), groups};
  for (std::int64_t axis = between(1, 3); axis > 0; --axis) {
    sizes.windows.push_back({.input = between(1, 7),
                             .output = between(1, 4),
                             .taps = between(1, 4),
                             .stride = between(1, 4),
                             .dilation = between(1, 3),
                             .padding = between(0, 3)});
  }
  return sizes;
}

Dims shape_of(const Convolution& sizes, Dims leading, std::int64_t Window::* extent) {
  for (const Window& window : sizes.windows) {
    leading.push_back(window.*extent);
  }
  return leading;
}

/// An input, a weight and an output, or the gradients of the first two beside the output.
template <class T>
struct Arrays {
  Arrays(const Convolution& sizes, Layout activations, Layout weights, Fill fill)
      : input(shape_of(sizes, {sizes.batch, sizes.input_channels}, &Window::input), activations,
              fill, 1),
        weight(shape_of(sizes, {sizes.output_channels, sizes.input_channels / sizes.groups},
                        &Window::taps),
               weights, fill, 2),
        output(shape_of(sizes, {sizes.batch, sizes.output_channels}, &Window::output), activations,
               fill, 3) {}

  /// The output, then the input's gradient, then the weight's.
  std::vector<T> values() {
    std::vector<T> all = output.values();
    for (const std::vector<T>& part : {input.values(), weight.values()}) {
      all.insert(all.end(), part.begin(), part.end());
    }
    return all;
  }

  Array<T> input;
  Array<T> weight;
  Array<T> output;
};

/// Runs the three kernels, each with an epilogue that maps `x` to `2 * x + 1`.
template <class T>
std::vector<T> run_kernels(const Convolution& sizes, Arrays<T>& given, Layout layout,
                           kernels::PackCache* cache) {
  const Layout dense = layout == Layout::reversed_with_gaps ? Layout::row_major : layout;
  Arrays<T> result(sizes, Layout::channels_last, dense, Fill::fractions);
  const auto view = [](Array<T>& array) {
    return kernels::gemm::Strided<const T>{array.data(), array.strides};
  };
  kernels::gemm::convolve<T>(sizes, view(given.input), view(given.weight), result.output.data(),
                             double_and_increment(result.output.data()), cache);
  kernels::gemm::convolve_input_gradient<T>(sizes, view(given.output), view(given.weight),
                                            result.input.data(),
                                            double_and_increment(result.input.data()), cache);
  kernels::gemm::convolve_weight_gradient<T>(sizes, view(given.input), view(given.output),
                                             {result.weight.data(), result.weight.strides},
                                             double_and_increment(result.weight.data()));
  return result.values();
}

/// What `run_kernels` gives for small integers, from the definition.
std::vector<double> plain_loops(const Convolution& sizes) {
  Arrays<double> given(sizes, Layout::row_major, Layout::row_major, Fill::small_integers);
  Arrays<double> result = given;
  for (Array<double>* array : {&result.input, &result.weight, &result.output}) {
    std::fill_n(array->data(), product(array->shape), 1);
  }
  const Dims& shape = given.weight.shape;
  for_each_index(given.output.shape, [&](const Dims& out) {
    const std::int64_t group = out[1] / (sizes.output_channels / sizes.groups);
    for_each_index({shape.begin() + 1, shape.end()}, [&](const Dims& tap) {
      Dims in = {out[0], group * shape[1] + tap[0]};
      for (std::size_t i = 0; i < sizes.windows.size(); ++i) {
        const Window& window = sizes.windows[i];
        in.push_back(out[2 + i] * window.stride + tap[1 + i] * window.dilation - window.padding);
        if (in.back() < 0 || in.back() >= window.input) {
          return;
        }
      }
      Dims at = {out[1]};
      at.append(tap.begin(), tap.end());
      result.output[out] += 2 * given.input[in] * given.weight[at];
      result.input[in] += 2 * given.output[out] * given.weight[at];
      result.weight[at] += 2 * given.output[out] * given.input[in];
    });
  });
  return result.values();
}

template <class T>
void check(const Convolution& sizes, Layout layout, const std::vector<double>& expected) {
  Arrays<T> given(sizes, layout, layout, Fill::small_integers);
  for_each_target([&](const SimdTarget&) {
    EXPECT_TRUE(same_bits(run_kernels(sizes, given, layout, nullptr),
                          std::vector<T>(expected.begin(), expected.end())))
        << to_string(given.input.shape) << " by " << to_string(given.weight.shape);
  });
}

void check_all_layouts(const Convolution& sizes) {
  const std::vector<double> expected = plain_loops(sizes);
  for (const Layout layout : layouts) {
    check<float>(sizes, layout, expected);
  }
  check<double>(sizes, Layout::row_major, expected);
}

TEST(ConvolutionKernel, AnyWindowsAndGroupsMatchTheDefinition) {
  std::minstd_rand random(7);
  for (int i = 0; i < 300; ++i) {
    SCOPED_TRACE(i);
    check_all_layouts(random_case(random));
  }
}

TEST(ConvolutionKernel, LayersOfSeveralBlocksMatchTheDefinition) {
  for (const Convolution& sizes : large_cases()) {
    check_all_layouts(sizes);
  }
}

/// Checks the values, and that the bits are the same for layouts that take different code.
void check_values_and_bits(const Convolution& sizes) {
  check_all_layouts(sizes);
  Arrays<float> first(sizes, Layout::column_major, Layout::row_major, Fill::fractions);
  const std::vector<float> expected = run_kernels(sizes, first, Layout::row_major, nullptr);
  Arrays<float> given(sizes, Layout::channels_last, Layout::row_major, Fill::fractions);
  for_each_equivalent_machine([&] {
    EXPECT_TRUE(same_bits(run_kernels(sizes, given, Layout::row_major, nullptr), expected));
  });
}

TEST(ConvolutionKernel, DepthwiseLayersOfAnyWidthMatchTheDefinition) {
  for (const std::int64_t width : {3, 4, 6, 8, 13}) {
    const std::int64_t channels = 13 + 3 * width;
    for (const std::int64_t taps : {3, 5, 7}) {
      const Window across = {.input = width, .output = width, .taps = taps, .padding = taps / 2};
      check_values_and_bits({2, channels, channels, channels, {same(3), across}});
      check_values_and_bits({1, 16, 16, 16, {halving(2, taps), halving(width, taps)}});
    }
  }
}

TEST(ConvolutionKernel, InputGradientsByOverlapAddMatchTheDefinition) {
  const Window unpadded = {.input = 12, .output = 8, .taps = 5};
  const Window sparse = {
      .input = 700, .output = 230, .taps = 2, .stride = 3, .dilation = 2, .padding = 4};
  for (const Convolution& sizes : {Convolution{2, 20, 24, 1, {unpadded, unpadded}},
                                   {1, 3, 40, 1, {halving(40, 7), halving(12, 7)}},
                                   {2, 1, 200, 1, {sparse}}}) {
    ASSERT_TRUE(kernels::gemm::prefers_overlap_add(sizes));
    check_values_and_bits(sizes);
  }
}

TEST(ConvolutionKernel, EmptyExtentsGiveZerosOrNothing) {
  check_all_layouts({0, 2, 3, 1, {same(4)}});
  check_all_layouts({2, 0, 3, 1, {same(4)}});
  check_all_layouts({2, 2, 0, 1, {same(4)}});
  check_all_layouts({2, 2, 3, 1, {{.input = 0, .output = 2, .padding = 1}}});
  check_all_layouts({2, 2, 3, 1, {{.input = 2, .output = 0, .taps = 3}}});
}

TEST(ConvolutionKernel, BitsDependOnNeitherMachineNorStridesNorCache) {
  for (const Convolution& sizes : large_cases()) {
    Arrays<float> first(sizes, Layout::row_major, Layout::column_major, Fill::fractions);
    const std::vector<float> expected = run_kernels(sizes, first, Layout::row_major, nullptr);
    Arrays<float> given(sizes, Layout::channels_last, Layout::row_major, Fill::fractions);
    kernels::PackCache cache;
    for_each_equivalent_machine([&] {
      EXPECT_TRUE(same_bits(run_kernels(sizes, given, Layout::channels_last, &cache), expected));
    });
  }
}

constexpr Window padded(std::int64_t input, std::int64_t before, std::int64_t after) {
  return {.input = input, .output = input + before + after - 2, .taps = 3, .padding = before};
}

// Between them: tiles inside and over each edge, ragged vectors, panels and chains, weights that
// are transformed in each of the ways, and several tasks and slabs.
std::vector<Convolution> winograd_cases() {
  return {{1, 32, 32, 1, {same(4), same(4)}},
          {1, 70, 83, 1, {same(3), same(7)}},
          {1, 65, 50, 1, {same(7), same(11)}},
          {2, 47, 17, 1, {same(13), same(18)}},
          {3, 17, 50, 1, {padded(9, 0, 0), padded(2, 4, 3)}},
          {2, 16, 49, 1, {padded(1, 9, 0), padded(12, 0, 2)}},
          {3, 16, 16, 1, {same(23), same(19)}},
          {131, 48, 16, 1, {same(3), same(3)}}};
}

/// Small integers do not stay exact in Winograd's algorithm, but a wrong term is off by 2 or more.
::testing::AssertionResult nearly_equal(const std::vector<float>& actual,
                                        const std::vector<double>& expected) {
  constexpr double tolerance = 0.01;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (!(std::abs(actual[i] - expected[i]) <= tolerance)) {
      return ::testing::AssertionFailure()
             << "element " << i << " is " << actual[i] << ", not " << expected[i];
    }
  }
  return ::testing::AssertionSuccess();
}

TEST(WinogradKernel, MatchesTheDefinitionWithTheSameBitsEverywhere) {
  for (const Convolution& sizes : winograd_cases()) {
    ASSERT_TRUE(kernels::winograd::suits(sizes));
    // float64 takes the direct kernels, which the tests above hold to the definition.
    Arrays<double> exact(sizes, Layout::row_major, Layout::row_major, Fill::small_integers);
    const std::vector<double> expected = run_kernels(sizes, exact, Layout::row_major, nullptr);
    Arrays<float> first(sizes, Layout::row_major, Layout::column_major, Fill::small_integers);
    SCOPED_TRACE(to_string(first.input.shape));
    for_each_target([&](const SimdTarget&) {
      EXPECT_TRUE(nearly_equal(run_kernels(sizes, first, Layout::row_major, nullptr), expected));
    });
    const std::vector<float> bits = run_kernels(sizes, first, Layout::row_major, nullptr);
    for (const Layout layout : {Layout::channels_last, Layout::reversed_with_gaps}) {
      Arrays<float> given(sizes, layout, layout, Fill::small_integers);
      kernels::PackCache cache;
      for_each_equivalent_machine(
          [&] { EXPECT_TRUE(same_bits(run_kernels(sizes, given, layout, &cache), bits)); });
    }
  }
}

TEST(WinogradKernel, BitsDoNotDependOnTheBatch) {
  // The batch decides how the weights are prepared, and one cache has to tell the ways apart.
  Convolution sizes = {70, 75, 90, 1, {same(4), same(7)}};
  Arrays<float> given(sizes, Layout::channels_last, Layout::row_major, Fill::fractions);
  kernels::PackCache cache;
  const auto first_sample = [&](std::int64_t batch) {
    sizes.batch = batch;
    std::vector<float> output(batch * given.output.strides[0]);
    kernels::gemm::convolve<float>(sizes, {given.input.data(), given.input.strides},
                                   {given.weight.data(), given.weight.strides}, output.data(), {},
                                   &cache);
    output.resize(given.output.strides[0]);
    return output;
  };
  const std::vector<float> expected = first_sample(1);
  for (const std::int64_t batch : {2, 3, 9, 70}) {
    EXPECT_TRUE(same_bits(first_sample(batch), expected)) << batch;
  }
}

}  // namespace
}  // namespace glueball::testing::gemm
