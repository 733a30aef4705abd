#include "glueball/nn/tree.h"

#include "support/errors.h"
#include "support/tensors.h"

namespace glueball::testing {
namespace {

Tree nested() {
  return Tree::dict({{"z", Tree::tuple({asarray({1.f})})},
                     {"a", Tree::list({true, 1, 1.5, "text", Tree(), asarray({2.f, 3.f})})}});
}

TEST(Tree, KeepsKindsAndOrder) {
  EXPECT_EQ(to_string(nested()),
            "{'z': (float32 (1,),), 'a': [True, 1, 1.5, 'text', None, float32 (2,)]}");
  EXPECT_EQ(Tree(1.0).kind(), Tree::Kind::real);
  EXPECT_TRUE(Tree(Tensor()).is_none());
}

TEST(Tree, UnflattenPutsTensorsBackInTheirPlaces) {
  const Tensors tensors = nested().flatten();
  ASSERT_EQ(tensors.size(), 2);
  const Tree swapped = nested().unflatten({tensors[1], tensors[0]});
  EXPECT_TRUE(holds(swapped["z"][0], {2}, {2, 3}));
  EXPECT_TRUE(holds(swapped["a"][5], {1}, {1}));
  EXPECT_EQ(swapped["a"][3].string(), "text");
  EXPECT_THROW(nested().unflatten({tensors[0]}), ValueError);
}

TEST(Tree, AWrongAccessSaysWhatIsThere) {
  EXPECT_TRUE(raises<TypeError>([] { Tree(3).tensor(); }, {"a tensor", "3"}));
  EXPECT_TRUE(raises<KeyError>([] { nested()["b"]; }, {"'b'", "'z'"}));
  EXPECT_THROW(nested()[2], IndexError);
  EXPECT_THROW(Tree::dict({{"a", 1}, {"a", 2}}), KeyError);
}

TEST(Arguments, BindAsInPython) {
  const auto bind = [](const Arguments& arguments) {
    return to_string(Tree::list(arguments.bind("f", {"a", "b", "c"}, 1)));
  };
  EXPECT_EQ(bind({{1}, {{"c", 3}, {"b", 2}}}), "[1, 2, 3]");
  EXPECT_EQ(bind({{1, 2}}), "[1, 2, None]");
  EXPECT_TRUE(raises<TypeError>([&] { bind({{1}}); }, {"f: ", "(a, b, c)", "'b' is missing"}));
  EXPECT_TRUE(raises<TypeError>([&] { bind({{1, 2}, {{"a", 1}}}); }, {"'a' twice"}));
  EXPECT_TRUE(raises<TypeError>([&] { bind({{1, 2}, {{"d", 1}}}); }, {"'d'"}));
  EXPECT_TRUE(raises<TypeError>([&] { bind({{1, 2, 3, 4}}); }, {"4 arguments"}));
}

}  // namespace
}  // namespace glueball::testing
