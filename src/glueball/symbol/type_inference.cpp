#include "glueball/symbol/type_inference.h"

#include <deque>

#include "glueball/base/fail.h"
#include "glueball/engine/thread_state.h"
#include "glueball/ops/creation.h"
#include "glueball/symbol/operation.h"
#include "glueball/symbol/value_table.h"
#include "glueball/symbol/variable_key.h"

namespace glueball::symbol {
namespace {

/// What `variable` becomes where a cast makes its kind of float `dtype`.
DType after_cast(const Variable& variable, DType dtype) {
  return variable.settings.full_precision ? compute_dtype(dtype) : dtype;
}

/// The change of floats that takes the variables from what they state to what is `given`. The
/// parameters come first, because an input may be a float that only holds indices.
DTypeMap change_of_floats(const Definition& definition, const DTypes& given) {
  DTypeMap change;
  std::set<DType> decided;
  for (const bool full_precision : {false, true}) {
    for (const auto* variables : {&definition.parameters, &definition.inputs}) {
      for (const Variable& variable : *variables) {
        const DType stated = variable.dtype.value_or(DType::float32);
        const auto found = given.find(key_of(definition, variable));
        if (found != given.end() && variable.settings.full_precision == full_precision &&
            is_floating(stated) && is_floating(found->second) && decided.insert(stated).second) {
          change.replace(stated, found->second);
        }
      }
    }
  }
  // What a 16-bit model keeps in float32 is there for precision, and so widens with the rest.
  if (!decided.contains(DType::float32) &&
      (change(DType::float16) == DType::float64 || change(DType::bfloat16) == DType::float64)) {
    change.replace(DType::float32, DType::float64);
  }
  return change;
}

DTypeMap compose(const DTypeMap& first, const DTypeMap& second) {
  DTypeMap both;
  for (const DType dtype : all_dtypes) {
    both.replace(dtype, second(first(dtype)));
  }
  return both;
}

/// For a graph whose nodes have dtypes built in, where floats can only change throughout.
Typing replace_floats(const Definition& definition, const DTypes& given, const DTypeMap& change) {
  Typing typing{.assumed = std::vector<bool>(definition.inputs.size()),
                .dtypes = compose(definition.dtypes, change)};
  for_each_variable(definition, [&](const Source& source, const Variable& variable) {
    const DType stated = variable.dtype.value_or(DType::float32);
    const DType dtype = after_cast(variable, change(stated));
    if (const auto found = given.find(key_of(definition, variable));
        found != given.end() && found->second != dtype) {
      fail<TypeError>("'{}' is {}, but the graph needs {} there: {}", variable.name, found->second,
                      dtype,
                      is_floating(dtype) && is_floating(found->second)
                          ? "its floats can change only all together, so cast the whole model"
                          : "only floats can change their dtype");
    }
    (source.kind == Source::Kind::input ? typing.inputs : typing.parameters).push_back(dtype);
  });
  return typing;
}

/// For a graph whose operations have rules, which carry dtypes both ways.
class Solver final : public TypeInference {
 public:
  Solver(const Definition& definition, DTypeMap dtypes)
      : definition_(definition), graph_(*definition.predict), dtypes_(dtypes), table_(graph_) {}

  Typing solve(const DTypes& given) {
    for (int i = 0; i < std::ssize(definition_.constants); ++i) {
      table_.set({Source::Kind::constant, i}, {dtypes_(definition_.constants[i].dtype())});
    }
    for_each_variable(definition_, [&](const Source& source, const Variable& variable) {
      if (const auto found = given.find(key_of(definition_, variable)); found != given.end()) {
        table_.set(source, {found->second, &variable});
      }
    });
    propagate();
    take_stated(Source::Kind::parameter, given);
    take_stated(Source::Kind::input, given);
    take_suggestions();

    Typing typing{.dtypes = dtypes_};
    for (int i = 0; i < std::ssize(definition_.inputs); ++i) {
      const Source source = {Source::Kind::input, i};
      typing.assumed.push_back(!table_.get(source));
      if (typing.assumed.back()) {
        table_.set(source, {DType::float32, &definition_.inputs[i]});
        propagate();
        take_suggestions();
      }
    }
    for_each_variable(definition_, [&](const Source& source, const Variable&) {
      (source.kind == Source::Kind::input ? typing.inputs : typing.parameters)
          .push_back(dtype_of(source));
    });
    for (const Source& source : graph_.outputs) {
      typing.outputs.push_back(dtype_of(source));
    }
    return typing;
  }

  int operand_count() const override { return std::ssize(graph_.nodes[node_].operands); }
  int output_count() const override { return graph_.nodes[node_].output_count; }
  DType actual(DType stated) const override { return dtypes_(stated); }
  std::optional<DType> get(Port port) const override { return dtype_of(table_.at(node_, port)); }

  void require(Port port, const DType& dtype) override {
    const Source source = table_.at(node_, port);
    const std::optional<Fact> known = table_.get(source);
    if (known && known->dtype != dtype) {
      const Variable* origin = origin_of(dtype);
      fail<TypeError>(
          "{}: {} is {}{}, but must be {}{}", describe(graph_, node_), called(port), known->dtype,
          known->origin == nullptr || known->origin == definition_.variable(source)
              ? ""
              : fmt::format(" because of '{}'", known->origin->name),
          dtype, origin == nullptr ? "" : fmt::format(" because of '{}'", origin->name));
    }
    if (!known && source.kind != Source::Kind::absent) {
      table_.set(source, {dtype, origin_of(dtype)});
    }
  }

  void suggest(Port port, DType dtype) override {
    if (const Source source = table_.at(node_, port); source.kind != Source::Kind::absent) {
      suggestions_.emplace_back(source, dtype);
    }
  }

 private:
  /// A value's dtype, and the variable that it came from.
  struct Fact {
    DType dtype;
    const Variable* origin = nullptr;
  };

  std::optional<DType> dtype_of(const Source& source) const {
    const std::optional<Fact> fact = table_.get(source);
    return fact ? std::optional(fact->dtype) : std::nullopt;
  }

  /// The origin of the first of this node's values that has `dtype`.
  const Variable* origin_of(DType dtype) const {
    for (int i = 0; i < operand_count() + output_count(); ++i) {
      const Port port = i < operand_count() ? operand(i) : output(i - operand_count());
      if (const auto fact = table_.get(table_.at(node_, port)); fact && fact->dtype == dtype) {
        return fact->origin;
      }
    }
    return nullptr;
  }

  std::string called(Port port) const {
    const Variable* variable = definition_.variable(table_.at(node_, port));
    return variable != nullptr
               ? fmt::format("'{}'", variable->name)
               : fmt::format("its {} {}", port.is_output ? "output" : "input", port.index);
  }

  void propagate() {
    table_.propagate([this](int node) {
      node_ = node;
      graph_.nodes[node].operation->infer_types(*this);
    });
  }

  // All are taken before any is carried along, so that two that disagree meet in a conflict.
  void take_stated(Source::Kind kind, const DTypes& given) {
    for_each_variable(definition_, [&](const Source& source, const Variable& variable) {
      if (source.kind != kind || !variable.dtype || given.contains(key_of(definition_, variable))) {
        return;
      }
      const std::optional<Fact> known = table_.get(source);
      if (!known) {
        table_.set(source, {*variable.dtype, &variable});
      } else if (kind == Source::Kind::parameter && is_floating(*variable.dtype) &&
                 !is_floating(known->dtype)) {
        fail<TypeError>(
            "the parameter '{}' is {}, but would have to be {}{}", variable.name, *variable.dtype,
            known->dtype,
            known->origin == nullptr ? "" : fmt::format(" because of '{}'", known->origin->name));
      }
    });
    propagate();
  }

  void take_suggestions() {
    for (; !suggestions_.empty(); suggestions_.pop_front()) {
      if (const auto [source, dtype] = suggestions_.front(); !table_.get(source)) {
        table_.set(source, {dtype, definition_.variable(source)});
        propagate();
      }
    }
  }

  const Definition& definition_;
  const Graph& graph_;
  const DTypeMap dtypes_;
  ValueTable<Fact> table_;
  std::deque<std::pair<Source, DType>> suggestions_;
  int node_ = 0;
};

/// Whether `given` leads to the same weights and outputs with the input `name` in `dtype` instead,
/// as when that holds indices or is cast at once.
bool decides_nothing(const Definition& definition, DTypes given, const std::string& name,
                     DType dtype) try {
  const Typing before = infer_types(definition, given);
  given[name] = dtype;
  const Typing after = Solver(definition, before.dtypes).solve(given);
  return after.outputs == before.outputs && after.parameters == before.parameters;
} catch (const TypeError&) {
  return false;
}

}  // namespace

Typing infer_types(const Definition& definition, const DTypes& given) {
  const DTypeMap change = change_of_floats(definition, given);
  return definition.fully_typed
             ? replace_floats(definition, given, change)
             : Solver(definition, compose(definition.dtypes, change)).solve(given);
}

Definition with_types(Definition definition, const Typing& typing) {
  for (std::size_t i = 0; i < definition.inputs.size(); ++i) {
    definition.inputs[i].dtype = typing.assumed[i] ? std::nullopt : typing.inputs[i];
  }
  for (std::size_t i = 0; i < definition.parameters.size(); ++i) {
    definition.parameters[i].dtype = typing.parameters[i];
  }
  definition.dtypes = typing.dtypes;
  return definition;
}

Tensor converted_constant(const Tensor& constant, const DTypeMap& dtypes) {
  const engine::Layout& layout = engine::layout_of(constant);
  if (layout.weak || dtypes(layout.dtype) == layout.dtype) {
    return constant;
  }
  // The result is kept for later calls, so it belongs to no region, tape or trace of this one.
  const engine::Override unwatched(engine::thread_state, {});
  return astype(constant, dtypes(layout.dtype));
}

DTypes converted_types(const Definition& definition, DType dtype) {
  if (!is_floating(dtype)) {
    fail<TypeError>("dtype: a model's floats cannot become {}; give single inputs their dtypes",
                    dtype);
  }
  const Typing typing = infer_types(definition, {});
  DTypes dtypes;
  std::optional<DType> own;
  for_each_variable(definition, [&](const Source& source, const Variable& variable) {
    const bool is_input = source.kind == Source::Kind::input;
    const std::optional<DType> now = (is_input ? typing.inputs : typing.parameters)[source.index];
    if (!now || !is_floating(*now) || variable.settings.full_precision) {
      return;
    }
    if (!is_input) {
      own = own.value_or(*now);
    }
    if (is_input || now == own) {
      dtypes[key_of(definition, variable)] = dtype;
    }
  });
  // Indices are usually floats in MXNet, and 16 bits would round those of a vocabulary.
  const bool may_round = is_half(dtype) && !definition.fully_typed;
  for (std::size_t i = 0; may_round && i < typing.inputs.size(); ++i) {
    const std::string& name = definition.inputs[i].name;
    if (dtypes.contains(name) && decides_nothing(definition, dtypes, name, *typing.inputs[i])) {
      dtypes[name] = *typing.inputs[i];
    }
  }
  return dtypes;
}

}  // namespace glueball::symbol
