#include "glueball/params/store.h"

#include "glueball/ops/creation.h"
#include "support/errors.h"
#include "support/tensors.h"

namespace glueball::testing {
namespace {

using Names = std::vector<std::string>;

const ParameterOptions all_ones = {.init = init::Constant(1)};

TEST(Store, CreatingANameTwiceIsAnErrorAndNeverARename) {
  const ParameterStore store;
  const Parameter first = (store / "fc").create("a", {1}, all_ones);
  EXPECT_TRUE(raises<KeyError>([&] { (store / "fc").create("a", {1}); }, {"fc.a", "reuse"}));
  EXPECT_THROW(store.root().create("fc.a", {1}), KeyError);
  EXPECT_EQ(store.names(), Names{"fc.a"});
  EXPECT_TRUE(store["fc.a"] == first);
}

TEST(Store, NoNameDependsOnTheOrderOfCreation) {
  for (const Names& order : {Names{"a", "a", "b", "b"}, Names{"b", "b", "a", "a"}}) {
    const ParameterStore store;
    for (const std::string& name : order) {
      store.root().entry(name).or_create({1}, {.init = init::Constant(name[0])});
    }
    EXPECT_EQ(store.names().size(), 2);
    EXPECT_TRUE(holds(store["a"].data(), {1}, {'a'}));
    EXPECT_TRUE(holds(store["b"].data(), {1}, {'b'}));
  }
}

TEST(Store, ListsNamesDepthFirstInTheOrderOfCreation) {
  const ParameterStore store;
  for (const char* name : {"z.b", "m", "z.a", "z"}) {
    store.root().create(name, {1});
  }
  EXPECT_EQ(store.names(), (Names{"z", "z.b", "z.a", "m"}));
}

TEST(Store, AnUnknownNameIsAbsentOrAnError) {
  const ParameterStore store;
  (store / "fc").create("w", {1});
  EXPECT_TRUE((store / "fc").get("w").has_value());
  EXPECT_FALSE((store / "fc").get("b").has_value());
  EXPECT_FALSE(store.get("fc").has_value());
  EXPECT_TRUE(raises<KeyError>([&] { store["fc.b"]; }, {"fc.b", "fc.w"}));
  for (const char* name : {"", ".a", "a.", "a..b"}) {
    EXPECT_THROW(store / name, ValueError) << name;
  }
}

TEST(Store, AnEntryRunsItsInitialiserOnlyWhenItCreates) {
  const ParameterStore store;
  int runs = 0;
  const auto counting = [&](const Shape& shape, DType dtype) { return full(shape, ++runs, dtype); };
  const Parameter first = store.root().entry("w").or_create({1}, {.init = counting});
  EXPECT_TRUE(store.root().entry("w").or_create({1}, {.init = counting}) == first);
  EXPECT_TRUE(store.root().reuse().create("w", {1}, {.init = counting}) == first);
  EXPECT_EQ(runs, 1);
  EXPECT_TRUE(holds(first.data(), {1}, {1}));
}

TEST(Store, ReuseChecksShapeDtypeAndKind) {
  const ParameterStore store;
  const Path::Entry entry = (store / "fc").entry("w");
  entry.or_create({4, 3}, all_ones);
  EXPECT_TRUE(raises<ValueError>([&] { entry.or_create({4, 2}); }, {"fc.w", "(4, 3)", "(4, 2)"}));
  EXPECT_TRUE(raises<TypeError>([&] { entry.or_create({4, 3}, {.dtype = DType::float64}); },
                                {"fc.w", "float32", "float64"}));
  EXPECT_THROW(entry.or_create({4, 3}, {.kind = ParameterKind::state}), TypeError);
  EXPECT_TRUE(raises<KeyError>([&] { (store.root().reuse() / "fc").create("b", {4}); }, {"fc.b"}));
}

TEST(Store, ASharedSlotHasManyNamesAndStaysOneThroughACast) {
  const ParameterStore store;
  const Parameter w = (store / "encoder").create("w", {1}, all_ones);
  (store / "decoder").share("w", w);
  EXPECT_THROW((store / "decoder").share("w", Parameter({1})), KeyError);
  store.cast(DType::float64);
  store["decoder.w"].set_data(asarray({5.0}));
  EXPECT_TRUE(holds(w.data(), {1}, {5}));
  EXPECT_EQ(store.names(), (Names{"encoder.w", "decoder.w"}));
  EXPECT_EQ(store.slots().size(), 1);
}

TEST(Store, SubtreesMatchWholeComponents) {
  const ParameterStore store;
  const Parameter inside = (store / "layer1").create("w", {1}, all_ones);
  const Parameter outside = (store / "layer10").create("w", {1}, all_ones);
  (store / "layer1").freeze();
  (store / "layer1").cast(DType::float16);
  EXPECT_TRUE(inside.frozen());
  EXPECT_EQ(inside.dtype(), DType::float16);
  EXPECT_FALSE(outside.frozen());
  EXPECT_EQ(outside.dtype(), DType::float32);
  EXPECT_TRUE(raises<KeyError>([&] { (store / "layer").freeze(); }, {"'layer'"}));
}

TEST(Store, AMountedTreeIsLiveInBothDirections) {
  const ParameterStore outer;
  const ParameterStore inner;
  outer.mount("a.b", inner);
  inner.root().create("early", {1});
  (outer / "a.b").create("late", {1});
  EXPECT_EQ(outer.names(), (Names{"a.b.early", "a.b.late"}));
  EXPECT_EQ(inner.names(), (Names{"early", "late"}));
  EXPECT_THROW(outer.mount("a.b", ParameterStore()), KeyError);
  EXPECT_TRUE(raises<ValueError>([&] { inner.mount("loop", outer); }, {"itself"}));
  outer.remove("a.b");
  EXPECT_EQ(outer.names(), Names{});
}

/// A store in which "embed" and "head" are one parameter that waits for a size.
ParameterStore tied_pair() {
  const ParameterStore store;
  store.root().share("head", store.root().create("embed", {unknown_size}, all_ones));
  return store;
}

TEST(Store, TyingWithinAndBetweenModelsGivesOneInitialisedSlot) {
  const ParameterStore a = tied_pair();
  const ParameterStore b = tied_pair();
  const Parameter held_by_a_layer = b["head"];
  b.tie_to(a);
  a["embed"].complete_shape({2});
  for (const Parameter& parameter : {a["head"], b["embed"], b["head"], held_by_a_layer}) {
    EXPECT_TRUE(parameter == a["embed"]);
    EXPECT_TRUE(holds(parameter.data(), {2}, {1, 1}));
  }
}

TEST(Store, TyingNeverMergesTwoParametersOfTheOtherStore) {
  const ParameterStore separate;
  separate.root().create("embed", {2}, all_ones);
  separate.root().create("head", {2}, all_ones);
  const ParameterStore tied = tied_pair();
  EXPECT_TRUE(raises<ValueError>([&] { tied.tie_to(separate); }, {"embed", "head"}));
  EXPECT_EQ(separate.slots().size(), 2);
  EXPECT_FALSE(tied["embed"].initialized());
}

}  // namespace
}  // namespace glueball::testing
