#include "glueball/ops/contraction.h"

#include <map>

#include "ops/cases.h"

namespace glueball::testing {
namespace {

/// A letter for every axis of each operand and, last, of the result.
using Terms = std::vector<std::string>;

// One loop over every letter.
Reference sum_of_products(const Terms& terms, const References& x) {
  std::string letters;
  std::map<char, std::int64_t> sizes;
  for (std::size_t n = 0; n < x.size(); ++n) {
    for (std::size_t axis = 0; axis < terms[n].size(); ++axis) {
      const auto [entry, fresh] = sizes.try_emplace(terms[n][axis], 1);
      letters.append(fresh ? 1 : 0, entry->first);
      entry->second = x[n].dims[axis] == 1 ? entry->second : x[n].dims[axis];
    }
  }
  Dims all;
  for (const char letter : letters) {
    all.push_back(sizes[letter]);
  }
  const auto pick = [&](const std::string& term, const Dims& values) {
    Dims picked;
    for (const char letter : term) {
      picked.push_back(values[letters.find(letter)]);
    }
    return picked;
  };
  Reference result = Reference::generate(pick(terms.back(), all), [](const Dims&) { return 0.0; });
  for_each_index(all, [&](const Dims& i) {
    double product = 1;
    for (std::size_t n = 0; n < x.size(); ++n) {
      product *= x[n].at(pick(terms[n], i));
    }
    result.at(pick(terms.back(), i)) += product;
  });
  return result;
}

Case product_case(std::string name, std::vector<Input> inputs, const Terms& terms,
                  std::function<Tensor(const Tensors&)> call) {
  const std::optional<DType> dtype = inputs.back().dtype;
  return {std::move(name), std::move(inputs), std::move(call),
          [terms](const References& x) { return sum_of_products(terms, x); }, dtype};
}

Case einsum_case(const std::string& name, const char* equation, std::vector<Input> inputs,
                 const Terms& terms) {
  return product_case("einsum_" + name, std::move(inputs), terms,
                      [equation](const Tensors& x) { return einsum(equation, x); });
}

Case diagonal_case(std::string name, const Dims& dims, std::int64_t offset, std::int64_t length) {
  return {
      std::move(name),
      {{dims}},
      [=](const Tensors& x) { return diagonal(x[0], {.offset = offset, .axis1 = 2, .axis2 = 0}); },
      [=](const References& x) {
        return Reference::generate({dims[1], length}, [&](const Dims& i) {
          const std::int64_t row = i[1] + (offset < 0 ? -offset : 0);
          return x[0].at({row + offset, i[0], row});
        });
      }};
}

const Rows rows = {
    einsum_case("attention", "bqhd, bkhd -> bhqk", {{{2, 3, 2, 5}}, {{2, 4, 2, 5}}},
                {"bqhd", "bkhd", "bhqk"}),
    einsum_case("implicit_result", "bj,jaZ", {{{2, 3}}, {{3, 4, 5}}}, {"bj", "jaZ", "Zab"}),
    einsum_case("implicit_ellipsis", "i...,i", {{{2, 3, 4}}, {{2}}}, {"ixy", "i", "xy"}),
    einsum_case("broadcast_ellipsis", "i...j,...jk->k...i", {{{2, 3, 1, 4}}, {{5, 4, 2}}},
                {"ixyj", "yjk", "kxyi"}),
    einsum_case("broadcast_summed_axis", "ij,jk", {{{2, 1}}, {{3, 4}}}, {"ij", "jk", "ik"}),
    einsum_case("trace", "ii", {{{4, 4}}}, {"ii", ""}),
    einsum_case("diagonals", "ijiji,j->ji", {{{2, 3, 2, 3, 2}}, {{3}}}, {"ijiji", "j", "ji"}),
    einsum_case("outer_product", "i,j", {{{3}}, {{4}}}, {"i", "j", "ij"}),
    einsum_case("lone_summed_axes", "aij,jb->i", {{{2, 3, 4}}, {{4, 5}}}, {"aij", "jb", "i"}),
    einsum_case("four_operands", "ij,kl,jk,k->li", {{{2, 3}}, {{4, 5}}, {{3, 4}}, {{4}}},
                {"ij", "kl", "jk", "k", "li"}),
    einsum_case("rank_0", ",...", {{{}}, {{}}}, {"", "", ""}),
    einsum_case("empty_sum", "ij,jk", {{{2, 0}}, {{1, 3}}}, {"ij", "jk", "ik"}),
    einsum_case("empty_diagonal", "iij->ji", {{{0, 0, 2}}}, {"iij", "ji"}),
    einsum_case("integers", "aij,jk->ik",
                {{{2, 2, 3}, 0, 9, DType::uint8}, {{3, 4}, -9, 9, DType::int16}},
                {"aij", "jk", "ik"}),
    product_case("tensordot", {{{2, 3, 4}}, {{3, 4, 5}}}, {"aij", "ijb", "ab"},
                 [](const Tensors& x) { return tensordot(x[0], x[1]); }),
    product_case("tensordot_over_no_axis", {{{2, 3}}, {{4}}}, {"ab", "c", "abc"},
                 [](const Tensors& x) { return tensordot(x[0], x[1], 0); }),
    product_case("tensordot_over_listed_axes", {{{3, 2, 4}}, {{4, 5, 3}}}, {"iaj", "jbi", "ab"},
                 [](const Tensors& x) { return tensordot(x[0], x[1], {-1, 0}, {0, 2}); }),
    product_case("vecdot", {{{2, 5, 1}}, {{5, 3}}}, {"aib", "ib", "ab"},
                 [](const Tensors& x) { return vecdot(x[0], x[1], -2); }),
    product_case("vecdot_of_nothing", {{{2, 0}}, {{0}}}, {"ai", "i", "a"},
                 [](const Tensors& x) { return vecdot(x[0], x[1]); }),
    diagonal_case("diagonal_of_tall_matrices", {3, 2, 7}, -1, 3),
    diagonal_case("diagonal_of_wide_matrices", {7, 2, 3}, 2, 3),
    diagonal_case("diagonal_in_a_corner", {4, 2, 4}, 3, 1),
    diagonal_case("diagonal_outside", {4, 2, 4}, -9, 0),
};

}  // namespace
}  // namespace glueball::testing
