#include "glueball/symbol/size_rules.h"

#include <unordered_map>

#include "glueball/ops/subscripts.h"

namespace glueball::symbol {
namespace {

using Rule = Extents (*)(const SizeQuery&);
using Span = std::span<const Extent>;

bool is_fixed(const Extent& extent) { return extent.identity == Extent::fixed; }

/// A size that is some function of `sources`.
Extent derived_from(Span sources) {
  return {std::all_of(sources.begin(), sources.end(), is_fixed) ? Extent::fixed
                                                                : Extent::unrelated};
}

Extent derived_from(std::initializer_list<Extent> sources) {
  return derived_from(Span(sources.begin(), sources.size()));
}

Span attribute(const SizeQuery& query, std::string_view name) {
  const AttributeList::Field& field = query.attributes.at(name);
  return query.words.subspan(field.first, field.count);
}

std::size_t from_front(const Extent& axis, std::size_t rank) {
  return axis.value < 0 ? axis.value + rank : axis.value;
}

std::size_t axis_of(const SizeQuery& query) {
  return from_front(attribute(query, "axis")[0], query.inputs[0].size());
}

Extent broadcast_pair(const Extent& a, const Extent& b) {
  if (is_fixed(a)) {
    return a.value == 1 ? b : a;
  }
  if (is_fixed(b)) {
    return b.value == 1 ? a : b;
  }
  return a.identity == b.identity ? a : Extent{Extent::unrelated};
}

Extents broadcast_all(std::span<const Extents> operands) {
  Extents result;
  for (const Extents& operand : operands) {
    while (result.size() < operand.size()) {
      result.insert(result.begin(), {.value = 1});
    }
    Extent* aligned = result.end() - operand.size();
    std::transform(operand.begin(), operand.end(), aligned, aligned, broadcast_pair);
  }
  return result;
}

Extents broadcasting(const SizeQuery& query) { return broadcast_all(query.inputs); }

Extents like_first(const SizeQuery& query) { return query.inputs[0]; }

Extents like_last(const SizeQuery& query) { return query.inputs.back(); }

Extents stated(const SizeQuery& query) {
  const Span shape = attribute(query, "shape");
  return {shape.begin(), shape.end()};
}

// The size that -1 stands for is fixed if the dynamic sizes before and after cancel out.
Extents reshaping(const SizeQuery& query) {
  const auto dynamic_ones = [](const Extents& extents) {
    Dims identities;
    for (const Extent& extent : extents) {
      if (!is_fixed(extent)) {
        identities.push_back(extent.identity);
      }
    }
    std::sort(identities.begin(), identities.end());
    return identities;
  };
  Extents result = stated(query);
  const bool cancel = dynamic_ones(result) == dynamic_ones(query.inputs[0]);
  for (Extent& extent : result) {
    if (is_fixed(extent) && extent.value == -1 && !cancel) {
      extent.identity = Extent::unrelated;
    }
  }
  return result;
}

Extents flattening(const SizeQuery& query) {
  const Extents& x = query.inputs[0];
  if (x.empty()) {
    return Extents(1);
  }
  const Extent* first = &x[from_front(attribute(query, "first")[0], x.size())];
  const Extent* end = &x[from_front(attribute(query, "last")[0], x.size())] + 1;
  Extents result(x.begin(), first);
  result.push_back(end == first + 1 ? *first : derived_from(Span(first, end)));
  result.append(end, x.end());
  return result;
}

Extents expanding(const SizeQuery& query) {
  Extents result = query.inputs[0];
  result.insert(result.begin() + from_front(attribute(query, "axis")[0], query.output_rank), {});
  return result;
}

Extents permuting(const SizeQuery& query) {
  Extents result;
  for (const Extent& axis : attribute(query, "axes")) {
    result.push_back(query.inputs[0][from_front(axis, query.output_rank)]);
  }
  return result;
}

Extents reducing(const SizeQuery& query) {
  const Extents& x = query.inputs[0];
  const Span axes = attribute(query, "axes");
  Extents result;
  for (std::size_t i = 0; i < x.size(); ++i) {
    if (std::none_of(axes.begin(), axes.end(),
                     [&](const Extent& axis) { return from_front(axis, x.size()) == i; })) {
      result.push_back(x[i]);
    } else if (std::ssize(x) == query.output_rank) {
      result.push_back({});
    }
  }
  return result;
}

// The operands agree but for one axis, which the attributes may change too.
Extents along_axis(const SizeQuery& query) {
  Extents result = query.inputs[0];
  Extent& changed = result[axis_of(query)] = derived_from(query.words);
  for (const Extents& input : query.inputs) {
    changed = derived_from({changed, input[axis_of(query)]});
  }
  return result;
}

Extents padding(const SizeQuery& query) {
  Extents result = query.inputs[0];
  for (std::size_t i = 0; i < result.size(); ++i) {
    const Extent before = attribute(query, "before")[i];
    const Extent after = attribute(query, "after")[i];
    if (!is_fixed(derived_from({before, after})) || before.value + after.value != 0) {
      result[i] = derived_from({before, result[i], after});
    }
  }
  return result;
}

Extents taking(const SizeQuery& query) {
  const Extents& x = query.inputs[0];
  Extents result(x.begin(), &x[axis_of(query)]);
  result.append(query.inputs[1].begin(), query.inputs[1].end());
  result.append(&x[axis_of(query)] + 1, x.end());
  return result;
}

Extents one_hot(const SizeQuery& query) {
  Extents result = query.inputs[0];
  result.push_back(attribute(query, "classes")[0]);
  return result;
}

Extents subscripting(const SizeQuery& query) {
  using Kind = selection::Subscripts::Kind;
  const Span kinds = attribute(query, "kinds");
  const Extents& x = query.inputs[0];
  const Extent* axis = x.begin();
  const Extent* number = attribute(query, "numbers").data();
  Extents result;
  for (const Extent& kind : kinds) {
    if (kind.value == Kind::unit_axis) {
      result.push_back({});
    } else if (kind.value == Kind::other_axes) {
      const Extent* end = x.end() - std::count_if(&kind, kinds.data() + kinds.size(), [](auto k) {
                            return k.value < Kind::other_axes;
                          });
      result.append(std::exchange(axis, end), end);
    } else if (kind.value == Kind::position) {
      ++axis;
      ++number;
    } else {
      const Span given(number, kind.value == Kind::slice_all       ? 1
                               : kind.value == Kind::slice_between ? 3
                                                                   : 2);
      const bool whole =
          given.size() == 1 && is_fixed(*number) && (number->value == 1 || number->value == -1);
      result.push_back(whole ? *axis : derived_from({*axis, derived_from(given)}));
      ++axis;
      number += given.size();
    }
  }
  result.append(axis, x.end());
  return result;
}

Extents multiplying(const SizeQuery& query) {
  const Extents& a = query.inputs[0];
  const Extents& b = query.inputs[1];
  const auto batch = [](const Extents& x) {
    return x.size() < 2 ? Extents() : Extents(x.begin(), x.end() - 2);
  };
  Extents result = broadcast_all(std::array{batch(a), batch(b)});
  if (a.size() > 1) {
    result.push_back(a.end()[-2]);
  }
  if (b.size() > 1) {
    result.push_back(b.back());
  }
  return result;
}

Extents attending(const SizeQuery& query) {
  const auto batch = [&](int i) {
    return Extents(query.inputs[i].begin(), query.inputs[i].end() - 2);
  };
  Extents result = broadcast_all(std::array{batch(0), batch(1), batch(2)});
  result.push_back(query.inputs[0].end()[-2]);
  result.push_back(query.inputs[2].back());
  return result;
}

// The last states lack the steps. The other outputs differ only in a multiple of the units.
Extents recurring(const SizeQuery& query) {
  const Extents& sequence = query.inputs[0];
  const Extents result = {sequence[0], sequence[1], derived_from({sequence[2]})};
  return {result.end() - query.output_rank, result.end()};
}

Extents convolving(const SizeQuery& query) {
  const Extents& weight = query.inputs[1];
  Extents result = query.inputs[0];
  result[1] = derived_from(weight);
  for (std::size_t i = 2; i < result.size(); ++i) {
    result[i] = derived_from({result[i], weight[i]});
  }
  return result;
}

Extents pooling(const SizeQuery& query) {
  const bool adapts = !attribute(query, "output_size").empty();
  Extents result = query.inputs[0];
  for (std::size_t i = 2; i < result.size(); ++i) {
    result[i] = adapts ? Extent() : derived_from({result[i]});
  }
  return result;
}

// It reads only input 1, so that no size keeps the steps behind input 0 in use.
Extents interpolating(const SizeQuery& query) {
  const Span sizes = attribute(query, "sizes");
  Extents result = query.inputs[1];
  for (std::size_t i = 2; i < result.size(); ++i) {
    result[i] = sizes.empty() ? derived_from({result[i]}) : sizes[i - 2];
  }
  return result;
}

Extents per_channel(const SizeQuery& query) { return {query.inputs[0][1]}; }

Rule rule_for(const engine::Op& op) {
  // clang-format off
  static const std::unordered_map<std::string_view, Rule> rules = {
      {"argmax", reducing},            {"argmin", reducing},
      {"attention", attending},        {"lstm", recurring},
      {"average_pool", pooling},       {"broadcast_arrays", broadcasting},
      {"broadcast_to", stated},        {"channel_moments", per_channel},
      {"check_ids", like_first},       {"check_lengths", like_first},
      {"concat", along_axis},          {"convolution", convolving},
      {"convolution_transpose", convolving},
      {"cumulative_prod", like_first}, {"cumulative_sum", like_first},
      {"detach", like_first},          {"expand_dims", expanding},
      {"flatten", flattening},         {"full", stated},
      {"full_like", like_last},        {"index", subscripting},
      {"interpolated", interpolating},
      {"log_softmax", like_first},     {"matmul", multiplying},
      {"max", reducing},               {"max_pool", pooling},
      {"mean", reducing},              {"min", reducing},
      {"one_hot", one_hot},            {"pad", padding},
      {"permute_dims", permuting},     {"prod", reducing},
      {"random_integers", stated},     {"random_normal", stated},
      {"random_uniform", stated},      {"random_uniform_like", like_last},
      {"rescale_channels", like_first},
      {"reshape", reshaping},          {"roll", like_first},
      {"softmax", like_first},         {"sort", like_first},
      {"split", along_axis},           {"split_at", along_axis},
      {"squeeze", reducing},           {"standardize", like_first},
      {"sum", reducing},               {"take", taking},
      {"topk", along_axis},
  };
  // clang-format on
  if (const auto found = rules.find(op.name); found != rules.end()) {
    return found->second;
  }
  if (op.traits.updates_first_input) {
    return like_first;
  }
  return op.kind == engine::OpKind::elementwise ? broadcasting : nullptr;
}

}  // namespace

std::optional<Extents> output_extents(const SizeQuery& query) {
  const Rule rule = rule_for(query.op);
  return rule != nullptr ? std::optional(rule(query)) : std::nullopt;
}

}  // namespace glueball::symbol
