#include <cmath>
#include <limits>
#include <sstream>

#include "glueball/glueball.h"
#include "support/errors.h"
#include "support/files.h"
#include "support/models.h"
#include "support/tensors.h"

namespace glueball::testing {
namespace {

using Names = std::vector<std::string>;

nn::Sequential make_network() {
  random::seed(3);
  return nn::Sequential(nn::Conv2D(4, 3, {.padding = 1}), nn::BatchNorm(), nn::ReLU(),
                        nn::MaxPool2D(2), nn::Flatten(), nn::Dropout(0.3), nn::Dense(5));
}

Tensor images(int seed, DType dtype = DType::float32) { return sample({3, 2, 6, 6}, seed, dtype); }

/// All that three steps of training compute, and then a prediction.
Tensors train(nn::Block& model, DType dtype) {
  Trainer trainer(model.collect_params(), optim::Adam({.learning_rate = 0.01}));
  Tensors history;
  for (int step = 0; step < 3; ++step) {
    const Tensors results = outputs_and_gradients(model, {images(10 + step, dtype)});
    history.insert(history.end(), results.begin(), results.end());
    trainer.step(3);
    for (const NamedParameter& item : model.collect_params().items()) {
      history.push_back(item.parameter.data());
    }
  }
  history.push_back(model(images(20, dtype)));
  return history;
}

TEST(RoundTrip, AnImportedNetworkPredictsAndTrainsWithTheOriginalsBits) {
  for (const DType dtype : {DType::float32, DType::float64, DType::float16}) {
    for (const bool hybridized : {false, true}) {
      SCOPED_TRACE(std::string(to_string(dtype)) + (hybridized ? ", hybridized" : ""));
      nn::Sequential original = make_network();
      original.cast(dtype);
      original.hybridize(!hybridized);
      nn::SymbolBlock imported = round_trip(original, {{images(1, dtype)}});
      imported.hybridize(hybridized);
      EXPECT_EQ(to_string(imported.collect_params()), to_string(original.collect_params()));
      EXPECT_TRUE(same_bits(imported(images(2, dtype)), original(images(2, dtype))));
      EXPECT_TRUE(same_bits(train(imported, dtype), train(original, dtype)));
    }
  }
}

TEST(RoundTrip, AnImportedNetworkGetsTheOriginalsPlan) {
  nn::Sequential original = make_network();
  nn::SymbolBlock imported = round_trip(original, {{images(1)}});
  EXPECT_EQ(imported.explain(images(2)), original.explain(images(2)));
}

TEST(RoundTrip, TheSameModelGivesTheSameBytesEvenAfterAnImport) {
  const TemporaryFolder folder;
  nn::Sequential original = make_network();
  export_model(original, folder / "first", images(1));
  export_model(original, folder / "second", images(2));
  std::istringstream bytes(read_bytes(folder / "first"));
  nn::SymbolBlock imported = import_model(bytes);
  export_model(imported, folder / "third", images(3));
  EXPECT_EQ(read_bytes(folder / "second"), bytes.str());
  EXPECT_EQ(read_bytes(folder / "third"), bytes.str());
}

TEST(RoundTrip, AnImportedModelNestsAndExportsAgain) {
  nn::Sequential original = make_network();
  nn::Sequential outer(round_trip(original, {{images(1)}}), nn::Dense(2));
  nn::SymbolBlock imported = round_trip(outer, {{images(1)}});
  EXPECT_EQ(imported.collect_params().names().front(), "0.0.weight");
  EXPECT_TRUE(same_bits(train(imported, DType::float32), train(outer, DType::float32)));
}

TEST(RoundTrip, ParametersKeepTheirNamesAliasesAndKinds) {
  FunctionBlock block = block_of([](const Tensor& x) { return x; });
  const auto add = [&](const char* name, ParameterOptions options) {
    options.init = init::Constant(2);
    return block.params().create(name, {2}, std::move(options));
  };
  block.params().share("head.w", add("embed.w", {.grad_req = GradReq::add}));
  add("frozen", {.dtype = DType::bfloat16}).set_frozen(true);
  add("mean", {.kind = ParameterKind::state, .full_precision = true});
  add("fixed", {.grad_req = GradReq::null});
  block.add<nn::Dense>("never_called", 3, {.use_bias = false});

  const ParameterStore store = round_trip(block, {{asarray(1)}}).collect_params();
  EXPECT_EQ(store.names(), (Names{"embed.w", "head.w", "frozen", "mean", "fixed"}));
  EXPECT_TRUE(store["embed.w"] == store["head.w"]);
  for (const auto& [name, parameter] : store.items()) {
    const Parameter original = block.collect_params()[name];
    EXPECT_TRUE(same_bits(parameter.data(), original.data())) << name;
    EXPECT_EQ(parameter.kind(), original.kind()) << name;
    EXPECT_EQ(parameter.frozen(), original.frozen()) << name;
    EXPECT_EQ(parameter.grad_req(), original.grad_req()) << name;
    EXPECT_EQ(parameter.full_precision(), original.full_precision()) << name;
  }
}

TEST(RoundTrip, TheOriginalLoadsItsWeightsFromAnExportWithConstants) {
  nn::Dense* dense = nullptr;
  FunctionBlock block =
      block_of([&](const Tensor& x) { return (*dense)(x * asarray({3.F, 4.F})); });
  dense = &block.add<nn::Dense>("dense", 2);
  const TemporaryFolder folder;
  export_model(block, folder / "model", ones({2}));
  const Tensor expected = block(ones({2}));
  dense->weight.set_data(zeros({2, 2}));
  block.load_parameters(folder / "model");
  EXPECT_TRUE(same_bits(block(ones({2})), expected));
  EXPECT_TRUE(same_bits(import_model(folder / "model")(ones({2})), expected));
}

TEST(RoundTrip, ScalarsKeepTheirValuesAndStayWeak) {
  using Limits = std::numeric_limits<double>;
  FunctionBlock block([](const Arguments& arguments) {
    Tensors results;
    for (const double value : {-0.0, 0.0, 1.0, 0.1, 1e300, Limits::denorm_min(), Limits::infinity(),
                               -Limits::infinity(), Limits::quiet_NaN()}) {
      results.push_back(full({}, value, DType::float64));
    }
    const Tensor x = arguments.positional[0];
    results.insert(results.end(),
                   {x + 1, x + 1.0, x + true,
                    full({}, std::numeric_limits<std::uint64_t>::max(), DType::uint64),
                    full({}, std::numeric_limits<std::int64_t>::min())});
    return results;
  });
  const Arguments call = {{asarray<std::int8_t>({1, 2})}};
  EXPECT_TRUE(same_bits(round_trip(block, call).call(call).flatten(), block.call(call).flatten()));
}

class Nesting : public ::testing::Test {
 protected:
  static Tree batch(float a, float b) {
    return Tree::dict({{"a", asarray(a)}, {"rest", Tensors{asarray(b)}}});
  }
  static Tree forward(const Arguments& arguments) {
    const std::vector<Tree> bound = arguments.bind("f", {"batch", "unused", "scale", "mask"}, 1);
    const Tensor a = bound[0]["a"];
    const Tensor difference = (bound[0]["rest"][0].tensor() - a) * bound[2].real();
    return Tree::tuple(
        {difference, Tree::dict({{"again", difference}, {"a", a}}), Tree(), "text", NAN, 3, true});
  }

  FunctionBlock block{forward};
  nn::SymbolBlock imported =
      round_trip(block, {{batch(0, 0), asarray(0)}, {{"scale", 0.5}, {"mask", Tree()}}},
                 {.argument_names = {"batch", "unused"}});
};

TEST_F(Nesting, NamesFollowTheCallAndUnusedInputsStay) {
  Names inputs;
  for (const symbol::Variable& input : imported.symbol().inputs()) {
    inputs.push_back(input.name);
  }
  EXPECT_EQ(inputs, (Names{"batch.a", "batch.rest.0", "unused"}));
  EXPECT_EQ(imported.symbol().signature(), (Names{"batch", "unused", "scale", "mask"}));
  EXPECT_EQ(imported.symbol().list_outputs(), (Names{"output.0", "output.1.again", "output.1.a"}));
}

TEST_F(Nesting, ArgumentsBindByNameAndResultsKeepTheirForm) {
  const Tree reordered = Tree::dict({{"rest", Tree::tuple({asarray(8.F)})}, {"a", asarray(2.F)}});
  const Tree result =
      imported.call({.keywords = {{"scale", 0.5}, {"unused", asarray(1)}, {"batch", reordered}}});
  EXPECT_EQ(to_string(result),
            "(float32 (), {'again': float32 (), 'a': float32 ()}, None, 'text', nan, 3, True)");
  EXPECT_TRUE(same_bits(result.flatten(), {asarray(3.F), asarray(3.F), asarray(2.F)}));
}

TEST_F(Nesting, AnotherNestingOrPlainValueIsAnErrorThatNamesIt) {
  const Tensor unused = asarray(0);
  const Tree flat = Tree::dict({{"a", asarray(1.F)}, {"rest", asarray(1.F)}});
  EXPECT_TRUE(raises<TypeError>([&] { imported(flat, unused, 0.5); }, {"'batch.rest'", "a list"}));
  EXPECT_TRUE(raises<TypeError>([&] { imported(batch(1, 2), unused, 2.0); }, {"'scale'", "0.5"}));
  EXPECT_TRUE(raises<TypeError>([&] { imported(batch(1, 2), unused); }, {"'scale' is missing"}));
  EXPECT_TRUE(raises<TypeError>([&] { imported(batch(1, 2), unused, 0.5, unused); }, {"'mask'"}));
}

TEST(RoundTrip, AFailedExportLeavesTheOlderFile) {
  const TemporaryFolder folder;
  write_bytes(folder / "model", "older");
  FunctionBlock reads = block_of([](const Tensor& x) { return asarray(x.item<int>()); });
  EXPECT_TRUE(raises<Error>([&] { export_model(reads, folder / "model", asarray(1)); }, {"reads"}));
  EXPECT_TRUE(
      raises<Error>([&] { export_model(reads, folder / "m.onnx", asarray(1)); }, {"reads"}));
  EXPECT_EQ(read_bytes(folder / "model"), "older");
  EXPECT_EQ(folder.list(), Names{"model"});
}

}  // namespace
}  // namespace glueball::testing
