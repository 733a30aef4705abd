#include "glueball/kernels/gemm/matmul.h"

#include <algorithm>
#include <optional>
#include <type_traits>

#include "glueball/kernels/gemm/packed.h"
#include "glueball/kernels/gemm/product.h"
#include "glueball/kernels/gemm/schedule.h"

namespace glueball::kernels::gemm {
namespace {

// A longer sum is cut into spans of this length, which threads can share and which bound the
// rounding error. A change to it changes results.
constexpr std::int64_t span_depth = 8192;

// Small products of a stack are grouped until their results are worth a call of the epilogue.
constexpr std::int64_t least_patch = 4096;

// So many rows are one block, and pack each part of the right operand only once.
constexpr std::int64_t few_rows = 96;

// Fewer rows would not fill a vector either.
constexpr std::int64_t least_transposed_rows = 16;

template <class T>
double cost_of(const Product<T>& product) {
  return product_cost(extent_of(product.left.rows), extent_of(product.left.columns),
                      product.right.columns[0].extent);
}

/// Whether a product's one column would leave all lanes but one idle, and can become a row.
template <class T>
bool is_better_transposed(const Product<T>& product) {
  const Matrix<T>& left = product.left;
  if (product.right.columns[0].extent > 1 || left.rows.size() > 1 ||
      left.rows[0].extent < least_transposed_rows) {
    return false;
  }
  return left.rows[0].stride == 1 || (std::is_same_v<T, float> && left.columns.back().stride == 1);
}

/// The product of the transposes, in the other order. It has the same bits, in the same places.
template <class T>
Product<T> column_as_row(const Product<T>& product) {
  return {.left = {product.right.data, product.right.columns, product.right.rows},
          .right = {product.left.data, product.left.columns, product.left.rows},
          .out = product.out,
          .first = product.first,
          .out_rows = {{1, product.left.rows[0].extent}},
          .epilogue = product.epilogue};
}

/// Computes one product of a stack, whose result is dense.
template <class T>
void multiply_in_spans(const Product<T>& product, int threads) {
  if (is_better_transposed(product)) {
    multiply_in_spans(column_as_row(product), threads);
    return;
  }
  const std::int64_t depth = extent_of(product.left.columns);
  if (depth <= span_depth) {
    multiply(product, {0, depth}, threads);
    return;
  }
  const std::int64_t size = extent_of(product.out_rows) * product.right.columns[0].extent;
  const Cut spans = Cut::at_most(span_depth, depth);
  sum_parts<T>(spans.count, cost_of(product), product.out + product.first, size,
               [&](std::int64_t i, T* sums, int span_threads) {
                 Product<T> span = product;
                 span.out = sums;
                 span.first = 0;
                 span.epilogue = {};
                 multiply(span, spans[i], span_threads);
               });
  run_epilogue(product.epilogue, {product.first, size});
}

/// The first product of the stack, with any axes that are given in front of its rows.
template <class T>
Product<T> first_product(const Matmul<T>& problem, Axes rows) {
  rows.append(problem.left.rows.begin(), problem.left.rows.end());
  const Axis columns = problem.right.columns[0];
  return {.left = {problem.left.data, merged(rows), merged(problem.left.columns)},
          .right = {problem.right.data, merged(problem.right.rows), {columns}},
          .out = problem.out,
          .out_rows = {{extent_of(rows), columns.extent}},
          .epilogue = problem.epilogue};
}

template <class T>
void multiply_by_one_matrix(const Matmul<T>& problem) {
  Product<T> product = first_product(problem, problem.left_batch);
  std::optional<Packed<T>> packed;
  // A weight in training is read once between writes. Its pack is then not kept, and for few rows
  // is best made a block at a time.
  const bool reused =
      problem.cache != nullptr && !Packed<T>::is_first_use(product.right, *problem.cache);
  if (reused || (problem.cache != nullptr && product.out_rows[0].extent > few_rows)) {
    packed.emplace(product.right, Axis{}, block_kernels<T>().panel_width,
                   reused ? problem.cache : nullptr);
    product.packed = (*packed)[0];
  }
  multiply_in_spans(product, threads_for(cost_of(product)));
}

template <class T>
void multiply_stack(const Matmul<T>& problem) {
  const Product<T> first = first_product(problem, {});
  const std::int64_t size = extent_of(first.out_rows) * first.right.columns[0].extent;
  const Cut groups = Cut::at_most(ceil_div(least_patch, size), extent_of(problem.left_batch));
  const double cost = cost_of(first) * static_cast<double>(groups.extent);
  for_each_part(groups.count, cost, [&](std::int64_t index, int threads) {
    const Range group = groups[index];
    Product<T> product = first;
    product.epilogue = group.count == 1 ? problem.epilogue : Epilogue();
    for (std::int64_t i = group.first; i < group.first + group.count; ++i) {
      product.left.data = problem.left.data + offset_of(problem.left_batch, i);
      product.right.data = problem.right.data + offset_of(problem.right_batch, i);
      product.first = i * size;
      multiply_in_spans(product, threads);
    }
    if (group.count > 1) {
      run_epilogue(problem.epilogue, {group.first * size, group.count * size});
    }
  });
}

template <class T>
std::int64_t size_of_result(const Matmul<T>& problem) {
  return extent_of(problem.left_batch) * extent_of(problem.left.rows) *
         problem.right.columns[0].extent;
}

}  // namespace

template <class T>
void matmul(const Matmul<T>& problem) {
  if (size_of_result(problem) == 0) {
    return;
  }
  const auto broadcast = [](Axis axis) { return axis.extent == 1 || axis.stride == 0; };
  if (extent_of(problem.left.columns) == 0 ||
      std::all_of(problem.right_batch.begin(), problem.right_batch.end(), broadcast)) {
    multiply_by_one_matrix(problem);
  } else {
    multiply_stack(problem);
  }
}

template <>
void matmul(const Matmul<std::int64_t>& problem) {
  const std::int64_t size = size_of_result(problem);
  if (size == 0) {
    return;
  }
  const std::int64_t rows = extent_of(problem.left.rows);
  const std::int64_t depth = extent_of(problem.left.columns);
  const Axis columns = problem.right.columns[0];
  const Axes left_depth = merged(problem.left.columns);
  const Axes right_depth = merged(problem.right.rows);
  const auto multiply_row = [&](std::int64_t row, int /*threads*/) {
    const std::int64_t left =
        offset_of(problem.left_batch, row / rows) + offset_of(problem.left.rows, row % rows);
    const std::int64_t right = offset_of(problem.right_batch, row / rows);
    // Unsigned arithmetic wraps, where signed overflow is undefined.
    auto* sums = reinterpret_cast<std::uint64_t*>(problem.out + row * columns.extent);
    std::fill_n(sums, columns.extent, 0);
    for (std::int64_t k = 0; k < depth; ++k) {
      const std::uint64_t element = problem.left.data[left + offset_of(left_depth, k)];
      const std::int64_t* factors = problem.right.data + right + offset_of(right_depth, k);
      for (std::int64_t j = 0; j < columns.extent; ++j) {
        sums[j] += element * static_cast<std::uint64_t>(factors[j * columns.stride]);
      }
    }
  };
  const std::int64_t all_rows = size / columns.extent;
  for_each_part(all_rows, product_cost(all_rows, depth, columns.extent), multiply_row);
  run_epilogue(problem.epilogue, {0, size});
}

template void matmul(const Matmul<float>&);
template void matmul(const Matmul<double>&);

}  // namespace glueball::kernels::gemm
