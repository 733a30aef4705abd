#include "glueball/ops/creation.h"
#include "glueball/params/store.h"
#include "support/errors.h"
#include "support/tensors.h"

namespace glueball::testing {
namespace {

using Names = std::vector<std::string>;

ParameterStore store_named(const Names& names) {
  const ParameterStore store;
  for (const std::string& name : names) {
    store.root().create(name, {1}, {.init = init::Constant(1)});
  }
  return store;
}

TEST(Select, MatchesWholeComponentsAndWhatIsBelowThem) {
  const ParameterStore store =
      store_named({"bias", "layer1.bias", "layer1.fc.bias", "layer10.bias", "layer10.unbias"});
  EXPECT_EQ(store.select("layer1").names(), (Names{"layer1.bias", "layer1.fc.bias"}));
  EXPECT_EQ(store.select("*.bias").names(), (Names{"layer1.bias", "layer10.bias"}));
  EXPECT_EQ(store.select("**.bias").names(),
            (Names{"bias", "layer1.bias", "layer1.fc.bias", "layer10.bias"}));
  EXPECT_EQ(store.select("layer??.*as").names(), (Names{"layer10.bias", "layer10.unbias"}));
  EXPECT_EQ(store.select("l*1.**.f*").names(), Names{"layer1.fc.bias"});
  EXPECT_EQ(store.select("**").names(), store.names());
  EXPECT_EQ(store.select("bias")["bias"], store["bias"]);
  for (const char* pattern : {"layer", "layer1.", "", "layer1*fc", "bias.*"}) {
    EXPECT_TRUE(raises<KeyError>([&] { store.select(pattern); }, {pattern, "matches no"}));
  }
}

TEST(Select, ManyStarsTakeNoExponentialTime) {
  std::string pattern;
  for (int i = 0; i < 40; ++i) {
    pattern += "*a";
  }
  EXPECT_THROW(store_named({std::string(80, 'a')}).select(pattern + 'b'), KeyError);
}

TEST(Subtree, SettingsOfLayer1LeaveLayer10Alone) {
  const ParameterStore store = store_named({"layer1.w", "layer10.w"});
  (store / "layer1").set_grad_req(GradReq::add);
  (store / "layer1").set_learning_rate_multiplier(2);
  (store / "layer1").set_weight_decay_multiplier(0);
  const auto settings = [&](const char* name) {
    return std::tuple(store[name].grad_req(), store[name].learning_rate_multiplier(),
                      store[name].weight_decay_multiplier());
  };
  EXPECT_EQ(settings("layer1.w"), std::tuple(GradReq::add, 2, 0));
  EXPECT_EQ(settings("layer10.w"), std::tuple(GradReq::write, 1, 1));
  EXPECT_THROW((store / "layer").set_grad_req(GradReq::null), KeyError);
  EXPECT_TRUE(raises<ValueError>([&] { store.set_learning_rate_multiplier(-1); }, {"layer1.w"}));
}

TEST(Clone, KeepsValuesTiesAndSettingsInSlotsOfItsOwn) {
  const ParameterStore store = store_named({"a"});
  store.root().share("b", store["a"]);
  store.root().create("late", {unknown_size}, {.init = init::Constant(3)});
  store.cast(DType::float64);
  store.freeze();
  store.set_weight_decay_multiplier(0.5);
  const ParameterStore copy = store.clone();
  store["a"].set_data(asarray({7.0}));
  copy["late"].complete_shape({2});

  EXPECT_EQ(copy["a"], copy["b"]);
  EXPECT_TRUE(copy["a"].frozen());
  EXPECT_EQ(copy["a"].weight_decay_multiplier(), 0.5);
  EXPECT_TRUE(
      same_bits({copy["a"].data(), copy["late"].data()}, {asarray({1.0}), asarray({3.0, 3.0})}));
  EXPECT_FALSE(store["late"].initialized());
}

TEST(CopyFrom, TakesValuesAndNotSlots) {
  const ParameterStore source = store_named({"online.w"});
  const ParameterStore target;
  target.root().create("target.w", {unknown_size});
  target.copy_from(source, {.rename = replace_prefix("online", "target")});
  source["online.w"].set_data(zeros({1}));
  EXPECT_TRUE(holds(target["target.w"].data(), {1}, {1}));
}

TEST(Merge, SharesEveryNameOrNone) {
  const ParameterStore store = store_named({"net.a"});
  const ParameterStore other = store_named({"net.b"});
  store.merge(other);
  store.merge(other);
  EXPECT_EQ(store["net.b"], other["net.b"]);
  EXPECT_TRUE(raises<KeyError>([&] { store.merge(store_named({"c", "net.a"})); }, {"net.a: "}));
  EXPECT_EQ(store.names(), (Names{"net.a", "net.b"}));
}

TEST(Constant, IsInTheStoreButIsNeverTrained) {
  const ParameterStore store;
  const Parameter table = store.root().constant("table", asarray({1.f, 2.f}));
  store.set_grad_req(GradReq::write);
  store.unfreeze({.state = true});
  EXPECT_EQ(table.grad_req(), GradReq::null);
  EXPECT_TRUE(holds(store["table"].data(), {2}, {1, 2}));
  EXPECT_THROW(store.root().constant("table", zeros({2})), KeyError);
  EXPECT_EQ(store.root().reuse().constant("table", zeros({2})), table);
}

TEST(ReplacePrefix, ChangesOnlyWholeLeadingComponents) {
  EXPECT_EQ(replace_prefix("layer1", "x")("layer1.w"), "x.w");
  EXPECT_EQ(replace_prefix("layer1", "x")("layer10.w"), "layer10.w");
  EXPECT_EQ(replace_prefix("layer1", "x")("net.layer1.w"), "net.layer1.w");
  EXPECT_EQ(replace_prefix("a.w", "v")("a.w"), "v");
  EXPECT_EQ(replace_prefix("", "net")("w"), "net.w");
  EXPECT_EQ(replace_prefix("net.", "")("net.w"), "w");
}

}  // namespace
}  // namespace glueball::testing
