#include <sstream>

#include "glueball/autograd/modes.h"
#include "glueball/interop/model_file.h"
#include "glueball/io/safetensors.h"
#include "support/errors.h"
#include "support/tensors.h"

// Files written by hand from docs/file-formats.md, which must stay readable for good.

namespace glueball::testing {
namespace {

constexpr const char* graph = R"({
  "arguments": {"x": {"tensor": {"name": "x", "dtype": "float32", "shape": [2]}}},
  "predict": {
    "nodes": [
      {"op": "multiply", "inputs": ["$x", "@scale"], "scope": "body"},
      {"op": "add", "inputs": ["%0", "#0"]},
      {"op": "subtract", "inputs": ["%1", 0.5]},
      {"op": "reshape", "inputs": ["%2"], "attributes": {"shape": [2, 1]}}],
    "result": {"tensor": "%3"}},
  "train": {
    "nodes": [{"op": "update_parameter", "inputs": ["$x", "@last"]}],
    "result": {"tuple": [{"tensor": "@last"}, {"tensor": "%0"}]}}})";

io::Safetensors handwritten() {
  return {.tensors = {{"scale", asarray({2.F, 3.F})},
                      {"last", asarray({0.F, 0.F})},
                      {".glueball.constant.0", asarray({10.F, 20.F})}},
          .metadata = {{"glueball.version", "1"},
                       {"glueball.aliases", R"({"tied": "scale"})"},
                       {"glueball.parameters", R"({"scale": [], "tied": [], "last": ["state"]})"},
                       {"glueball.graph", graph}}};
}

nn::SymbolBlock import_contents(const io::Safetensors& contents) {
  std::stringstream stream;
  io::save_safetensors(stream, contents);
  return import_model(stream);
}

struct Edit {
  std::string from;
  std::string to;
  const char* key = "glueball.graph";
};

io::Safetensors edited(const std::vector<Edit>& edits) {
  io::Safetensors contents = handwritten();
  for (const Edit& edit : edits) {
    std::string& text = contents.metadata[edit.key];
    text.replace(text.find(edit.from), edit.from.size(), edit.to);
  }
  return contents;
}

::testing::AssertionResult is_refused(const io::Safetensors& contents, std::string_view cause) {
  return raises<FormatError>([&] { import_contents(contents); }, {"the stream", cause});
}

TEST(Format, AVersionOneFileRuns) {
  nn::SymbolBlock model = import_contents(handwritten());
  const Tensor x = asarray({4.F, 5.F});
  EXPECT_TRUE(holds(model(x), {2, 1}, {17.5, 34.5}));
  const auto scope = autograd::train_mode();
  EXPECT_TRUE(same_bits(model.call({{x}}).flatten(), {asarray({0.F, 0.F}), x}));
  EXPECT_TRUE(same_bits(model.collect_params()["last"].data(), x));
}

TEST(Format, ANewerVersionAndAPlainCheckpointAreToldApart) {
  EXPECT_TRUE(is_refused(edited({{"1", "2", "glueball.version"}}), "format version is 2"));
  EXPECT_TRUE(is_refused({.tensors = handwritten().tensors}, "load_parameters"));
}

TEST(Format, AllThatIsUnsupportedIsListedAtOnce) {
  const io::Safetensors contents = edited({
      {R"("multiply")", R"("fft")"},
      {R"("add")", R"("vmap", "subgraphs": {})"},
      {R"("shape": [2, 1])", R"("shape": [2, 1], "order": "F")"},
      {R"("result")", R"("device": 0, "result")"},
      {"state", "sparse", "glueball.parameters"},
  });
  EXPECT_TRUE(
      raises<FormatError>([&] { import_contents(contents); },
                          {"operator 'fft'", "operator 'vmap'", "subgraphs",
                           "attribute 'order' of reshape", "field 'device'", "flag \"sparse\""}));
}

TEST(Format, SizesAreNodesThatAttributesAndOperandsReferTo) {
  io::Safetensors contents = handwritten();
  contents.metadata["glueball.graph"] = R"({
    "arguments": {"x": {"tensor": {"name": "x", "dtype": "float32", "shape": ["n"]}}},
    "predict": {
      "nodes": [
        {"op": "size_of", "inputs": ["$x"], "attributes": {"axis": 0}},
        {"op": "size_check", "inputs": ["%0", 6], "outputs": 0,
         "attributes": {"relation": "<", "condition": "n < 6"}},
        {"op": "size_divide", "inputs": ["%0", 2]},
        {"op": "reshape", "inputs": ["$x"], "attributes": {"shape": ["%2", 2]}},
        {"op": "multiply", "inputs": ["%3", "%0"]}],
      "result": {"tensor": "%4"}}})";
  nn::SymbolBlock model = import_contents(contents);
  EXPECT_TRUE(holds(model(asarray({1.F, 2.F, 3.F, 4.F})), {2, 2}, {4, 8, 12, 16}));
  EXPECT_EQ(model.symbol().infer_shape({{"x", {2}}}).outputs[0], (Dims{1, 2}));
  EXPECT_TRUE(raises<ValueError>([&] { model(sample({6}, 1)); }, {"n < 6", "6 < 6 is false"}));
}

TEST(Format, DamageIsRefusedWithItsPlaceAndCause) {
  const std::vector<std::pair<Edit, std::string>> cases = {
      {{"$x", "%1"}, "node 0 (multiply) uses node 1, which comes no earlier: a cycle"},
      {{"%0", "%1"}, "node 1 (add) uses node 1"},
      {{"%3", "%4"}, "the result uses node 4, but the graph has 4 nodes"},
      {{"%3", "%3.1"}, "output 1 of node 3"},
      {{"%0", "%-1"}, "node 1: '-1' is not an index"},
      {{"%0", "%99999999999"}, "not an index"},
      {{"$x", "$y"}, "\"$y\" refers to nothing"},
      {{"#0", "#1"}, "\"#1\" refers to nothing"},
      {{"#0", ""}, "\"\" refers to nothing"},
      {{"@scale", "@shift"}, "'shift' is not in the file"},
      {{", 0.5", ""}, "node 2: subtract takes 2 inputs, not 1"},
      {{R"(["$x", "@last"])", "[]"}, "train: node 0: update_parameter takes 2 inputs, not 0"},
      {{"[2, 1]", "true"}, "node 3: shape: expected an array"},
      {{"[2, 1]", R"(["%3", 1])"}, "node 3 (reshape) uses node 3"},
      {{"[2, 1]", R"(["batch", 1])"}, "\"batch\" refers to nothing"},
      {{"[2]", R"(["n"], "example": [2, 2])"}, "the example (2, 2) does not fit the shape (n,)"},
      {{R"("add")", R"("size_of", "attributes": {"axis": -1})"}, "the axis must be from 0"},
      {{R"("add")", R"("size_of", "attributes": {"axis": 0})"}, "size_of takes 1 inputs, not 2"},
      {{R"("add")", R"("size_check", "attributes": {"relation": ">"})"}, "the relation '>'"},
      {{R"("result")", R"("internals": {"a": "%9"}, "result")"}, "'a' uses node 9"},
      {{R"("predict")", R"("output_names": [], "predict")"}, "0 output_names for 1 outputs"},
      {{"float32", "float8"}, "float8"},
      {{"[2]", "[-2]"}, "negative"},
      {{"tuple", "set"}, "'set' is none of"},
      {{"predict", "infer"}, "\"predict\" is missing"},
      {{"]}}}", "]}}"}, "invalid JSON"},
      {{"last", "first", "glueball.parameters"}, "'first' has no tensor"},
      {{R"("tied": [],)", "", "glueball.parameters"}, "'tied' is not a listed parameter"},
      {{"scale", "shift", "glueball.aliases"}, "aliases"},
  };
  for (const auto& [edit, cause] : cases) {
    EXPECT_TRUE(is_refused(edited({edit}), cause));
  }
}

TEST(Format, AWrongCountOfOutputsIsAnErrorAtTheCall) {
  nn::SymbolBlock model =
      import_contents(edited({{R"("scope": "body")", R"("outputs": 2)"}, {"%0", "%0.1"}}));
  EXPECT_TRUE(raises<FormatError>([&] { model(asarray({4.F, 5.F})); }, {"multiply", "2 outputs"}));
}

// Whatever a changed byte turns the graph into, it either runs or raises.
TEST(Format, NoChangedByteCrashes) {
  int refused = 0;
  for (std::size_t at = 0; graph[at] != '\0'; ++at) {
    for (const char replacement : {'0', '9', '-', '"'}) {
      io::Safetensors contents = handwritten();
      contents.metadata["glueball.graph"][at] = replacement;
      try {
        import_contents(contents).call({{asarray({4.F, 5.F})}});
      } catch (const Error&) {
        ++refused;
      }
    }
  }
  EXPECT_GT(refused, 1000);
}

}  // namespace
}  // namespace glueball::testing
