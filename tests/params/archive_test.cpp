#include "glueball/params/archive.h"

#include <sstream>

#include "glueball/ops/creation.h"
#include "support/errors.h"
#include "support/files.h"
#include "support/tensors.h"

namespace glueball::testing {
namespace {

using Names = std::vector<std::string>;

ParameterStore store_of(const std::vector<io::NamedTensor>& tensors) {
  const ParameterStore store;
  for (const auto& [name, tensor] : tensors) {
    store.root().share(name, Parameter::holding(tensor));
  }
  return store;
}

ParameterStore tied(const Tensor& value) {
  const ParameterStore store = store_of({{"embed.w", value}});
  (store / "head").share("w", store["embed.w"]);
  return store;
}

class Archive : public ::testing::Test {
 protected:
  const TemporaryFolder folder;
  const std::string file = folder / "model.safetensors";
  const Tensor zero = zeros({1});
  const Tensor one = ones({1});
};

TEST_F(Archive, LoadsByNameAndFillsUnknownSizes) {
  const Tensor a = sample({2, 3}, 1, DType::bfloat16);
  store_of({{"a", a}, {"b", one}}).save(file);
  const ParameterStore store = store_of({{"b", zero}});
  store.root().create("a", {2, unknown_size}, {.dtype = DType::bfloat16});
  EXPECT_EQ(store.load(file).loaded, (Names{"b", "a"}));
  EXPECT_TRUE(same_bits({store["a"].data(), store["b"].data()}, {a, one}));
}

TEST_F(Archive, ATiedParameterIsSavedOnceAndStaysTied) {
  tied(one).save(file);
  EXPECT_EQ(io::load_safetensors(file).tensors.size(), 1);
  const ParameterStore store = tied(zero);
  EXPECT_EQ(store.load(file).loaded, (Names{"embed.w", "head.w"}));
  EXPECT_EQ(store.slots().size(), 1);
  EXPECT_TRUE(holds(store["head.w"].data(), {1}, {1}));
}

TEST_F(Archive, AnyOneAliasIsEnoughOnEitherSide) {
  for (const char* name : {"embed.w", "head.w"}) {
    tied(one).save(file);
    const ParameterStore single = store_of({{name, zero}});
    single.load(file);
    single.save(file);
    const ParameterStore both = tied(zero);
    both.load(file);
    EXPECT_TRUE(holds(both["embed.w"].data(), {1}, {1})) << name;
  }
}

TEST_F(Archive, OneSlotTakesTwoTensorsOnlyIfTheyAreEqual) {
  store_of({{"embed.w", one}, {"head.w", ones({1})}}).save(file);
  EXPECT_EQ(tied(zero).load(file).loaded.size(), 2);
  store_of({{"embed.w", one}, {"head.w", zero}}).save(file);
  EXPECT_TRUE(raises<ValueError>([&] { tied(zero).load(file); }, {"embed.w and head.w"}));
}

TEST_F(Archive, AFailedLoadChangesNothing) {
  const ParameterStore store = store_of({{"a", zero}, {"b", zero}});
  const auto load = [&](const std::vector<io::NamedTensor>& tensors) {
    io::save_safetensors(file, {.tensors = tensors});
    store.load(file);
  };
  EXPECT_TRUE(raises<ValueError>([&] { load({{"a", one}, {"b", ones({2})}}); },
                                 {"b: ", file, "(2,)", "(1,)", "nothing was loaded"}));
  EXPECT_TRUE(raises<TypeError>([&] { load({{"a", one}, {"b", asarray({1.0})}}); },
                                {"b: ", "float64", "float32"}));
  EXPECT_TRUE(raises<KeyError>([&] { load({{"a", one}}); }, {"lacks b", "allow_missing"}));
  EXPECT_TRUE(raises<KeyError>([&] { load({{"a", one}, {"b", one}, {"c", one}}); },
                               {"lacks c", "ignore_extra"}));
  EXPECT_THROW(store.load(folder / "absent"), FileError);
  EXPECT_TRUE(holds(store["a"].data(), {1}, {0}));
}

TEST_F(Archive, ALenientLoadReportsWhatItLeft) {
  store_of({{"a", one}, {"c", one}}).save(file);
  const ParameterStore store = store_of({{"a", zero}, {"b", zero}});
  const LoadReport report = store.load(file, {.allow_missing = true, .ignore_extra = true});
  EXPECT_EQ(report.loaded, Names{"a"});
  EXPECT_EQ(report.missing, Names{"b"});
  EXPECT_EQ(report.extra, Names{"c"});
  EXPECT_TRUE(same_bits({store["a"].data(), store["b"].data()}, {one, zero}));
}

TEST_F(Archive, MatchingNothingIsAnErrorThatSuggestsThePrefix) {
  store_of({{"model.fc.w", one}}).save(file);
  const LoadOptions lenient = {.allow_missing = true, .ignore_extra = true};
  EXPECT_TRUE(raises<KeyError>([&] { store_of({{"fc.w", zero}}).load(file, lenient); },
                               {"no name matches", "'model.'"}));
  EXPECT_TRUE(raises<KeyError>([&] { ParameterStore().load(file, lenient); }, {"no name matches"}));
}

TEST_F(Archive, TheSuggestedRenamingIsTheOneThatMostNamesAgreeOn) {
  store_of({{"base.1.w", one}, {"base.0.w", zero}, {"base.0.b", one}}).save(file);
  const ParameterStore store = store_of({{"net.0.w", one}, {"net.0.b", zero}, {"net.1.w", zero}});
  EXPECT_TRUE(raises<KeyError>([&] { store.load(file); }, {R"(replace_prefix("base", "net"))"}));
  store.load(file, {.rename = replace_prefix("base", "net")});
  EXPECT_TRUE(same_bits({store["net.0.w"].data(), store["net.1.w"].data()}, {zero, one}));
}

TEST_F(Archive, TwoTensorsCannotBeRenamedToOneName) {
  store_of({{"a", one}, {"b", zero}}).save(file);
  const ParameterStore store = store_of({{"b", zero}});
  EXPECT_TRUE(raises<KeyError>([&] { store.load(file, {.rename = replace_prefix("a", "b")}); },
                               {"both a and b"}));
}

TEST_F(Archive, EitherSidesFloatMayWin) {
  const Tensor half = asarray({0.5f});
  store_of({{"w", astype(half, DType::float16)}, {"mean", astype(half, DType::float16)}})
      .save(file);
  const ParameterStore store = store_of({{"w", zero}});
  store.root().create("mean", {1}, {.full_precision = true});
  store.load(file, {.dtype_from = DTypeFrom::model});
  EXPECT_TRUE(same_bits(store["w"].data(), half));
  store.load(file, {.dtype_from = DTypeFrom::file});
  EXPECT_TRUE(
      same_bits({store["w"].data(), store["mean"].data()}, {astype(half, DType::float16), half}));
}

TEST_F(Archive, AnIntegerIsNeverConvertedAndThenNothingIsCast) {
  store_of({{"a", asarray({1.0})}, {"b", asarray({1})}}).save(file);
  const ParameterStore store = store_of({{"a", zero}, {"b", zero}});
  EXPECT_TRUE(raises<TypeError>([&] { store.load(file, {.dtype_from = DTypeFrom::file}); },
                                {"b: ", "int32", "Only floats"}));
  EXPECT_TRUE(same_bits(store["a"].data(), zero));
}

TEST_F(Archive, AStreamHasTheBytesOfAFile) {
  std::stringstream stream;
  tied(one).save(stream);
  tied(one).save(file);
  EXPECT_EQ(stream.str(), read_bytes(file));
  const ParameterStore store = tied(zero);
  store.load(stream);
  EXPECT_TRUE(same_bits(store["head.w"].data(), one));
}

TEST_F(Archive, AParameterWithoutAValueIsNotSaved) {
  const ParameterStore store;
  store.root().create("w", {unknown_size});
  EXPECT_TRUE(raises<Error>([&] { store.save(file); }, {"w: ", "call the model once"}));
  EXPECT_EQ(folder.list(), Names{});
}

TEST_F(Archive, DamagedMetadataNamesTheFile) {
  const auto load = [&](const char* key, const char* text) {
    io::save_safetensors(file, {.tensors = {{"a", one}}, .metadata = {{key, text}}});
    store_of({{"a", zero}}).load(file);
  };
  EXPECT_TRUE(raises<FormatError>([&] { load("glueball.version", "2"); }, {file, "version is 2"}));
  for (const char* aliases : {"{", "[]", R"({"b": 1})", R"({"b": "c"})", R"({"a": "a"})"}) {
    EXPECT_TRUE(raises<FormatError>([&] { load("glueball.aliases", aliases); }, {file, "aliases"}));
  }
}

}  // namespace
}  // namespace glueball::testing
