#include <gtest/gtest.h>

#include <set>

#include "glueball/ops/creation.h"
#include "ops/inputs.h"
#include "support/errors.h"
#include "support/models.h"
#include "support/tensors.h"

// Every row of the table is exported with dynamic axes and run at other sizes. Where the original
// gives a result the export must give its bits, and where the original raises so must the export.

namespace glueball::testing {
namespace {

/// The rows whose host code branches on a size or counts by one, so that an export may refuse.
const std::set<std::string> rows_with_checks = {"unstack"};

// The result's sizes are outputs too, so a size that the trace wrongly takes for fixed shows.
FunctionBlock block_for(const Case& row) {
  return FunctionBlock([&row](const Arguments& arguments) {
    Tensors results = {row.call(Tree::list(arguments.positional).flatten())};
    for (const Size size : results[0].shape()) {
      results.push_back(full({}, size));
    }
    return results;
  });
}

/// A name for the axis of that input and size, or none if it is fixed.
using Naming = std::function<std::string(std::size_t input, int axis, std::int64_t size)>;

/// Empty if the original refuses `example`, or is no graph because it runs a backward pass.
std::optional<nn::SymbolBlock> exported(const Case& example, const Case& row,
                                        const Naming& naming) {
  TraceOptions options;
  for (std::size_t i = 0; i < row.inputs.size(); ++i) {
    const std::string& input = options.argument_names.emplace_back("x" + std::to_string(i));
    for (int axis = 0; axis < std::ssize(row.inputs[i].dims); ++axis) {
      if (const std::string name = naming(i, axis, row.inputs[i].dims[axis]); !name.empty()) {
        options.dynamic[input][axis] = name;
      }
    }
  }
  FunctionBlock original = block_for(row);
  const Tensors inputs = make_inputs(example, DType::float32);
  const Arguments arguments = {.positional = {inputs.begin(), inputs.end()}};
  try {
    original.call(arguments);
  } catch (const std::exception&) {
    return std::nullopt;
  }
  try {
    return round_trip(original, arguments, options);
  } catch (const Error& error) {
    EXPECT_TRUE(mentions(error.what(), {"trace: the block uses grad"}));
    return std::nullopt;
  }
}

/// Returns whether there was a result to compare.
bool expect_same(nn::Block& imported, const Case& row) {
  std::string shapes;
  for (const Input& input : row.inputs) {
    shapes += to_string(input.dims);
  }
  SCOPED_TRACE("at " + shapes);
  FunctionBlock original = block_for(row);
  const Tensors inputs = make_inputs(row, DType::float32);
  Tensors expected;
  try {
    expected = outputs_and_gradients(original, inputs);
  } catch (const std::exception& error) {
    EXPECT_THROW(outputs_and_gradients(imported, inputs), Error) << error.what();
    return false;
  }
  try {
    EXPECT_TRUE(same_bits(outputs_and_gradients(imported, inputs), expected));
  } catch (const Error& error) {
    EXPECT_TRUE(rows_with_checks.contains(row.name) && mentions(error.what(), {"size_check"}))
        << error.what();
  }
  return true;
}

Case with_size_replaced(Case row, std::int64_t from, std::int64_t to) {
  for (Input& input : row.inputs) {
    std::replace(input.dims.begin(), input.dims.end(), from, to);
  }
  return row;
}

TEST(DynamicExport, EveryRowFollowsEachOfItsSizes) {
  int compared = 0;
  for (const Case& row : all_cases()) {
    std::set<std::int64_t> sizes;
    for (const Input& input : row.inputs) {
      sizes.insert(input.dims.begin(), input.dims.end());
    }
    for (const std::int64_t size : sizes) {
      SCOPED_TRACE(row.name + ", dynamic where its size is " + std::to_string(size));
      const Naming naming = [&](auto, auto, std::int64_t own) { return own == size ? "n" : ""; };
      if (std::optional<nn::SymbolBlock> imported = exported(row, row, naming)) {
        for (const std::int64_t other : {size + 3, std::int64_t{1}, std::int64_t{0}}) {
          compared += expect_same(*imported, with_size_replaced(row, size, other)) ? 1 : 0;
        }
      }
      SCOPED_TRACE("from an example of size 1");
      if (auto imported = exported(with_size_replaced(row, size, 1), row, naming)) {
        compared += expect_same(*imported, row) ? 1 : 0;
      }
    }
  }
  EXPECT_GT(compared, 4 * std::ssize(all_cases()));
}

TEST(DynamicExport, EveryRowBroadcastsOrRefusesOneChangedAxisAsTheOriginalDoes) {
  const Naming naming = [](std::size_t input, int axis, auto) {
    return "n" + std::to_string(input) + "_" + std::to_string(axis);
  };
  for (const Case& row : all_cases()) {
    SCOPED_TRACE(row.name);
    std::optional<nn::SymbolBlock> imported = exported(row, row, naming);
    for (std::size_t i = 0; imported && i < row.inputs.size(); ++i) {
      for (std::size_t axis = 0; axis < row.inputs[i].dims.size(); ++axis) {
        for (const std::int64_t other : {row.inputs[i].dims[axis] + 1, std::int64_t{1}}) {
          Case changed = row;
          changed.inputs[i].dims[axis] = other;
          expect_same(*imported, changed);
        }
      }
    }
  }
}

}  // namespace
}  // namespace glueball::testing
