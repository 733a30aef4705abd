#include <nanobind/stl/shared_ptr.h>

#include "bindings/model/block.h"
#include "bindings/model/parts.h"
#include "bindings/model/trees.h"
#include "glueball/models/bert.h"
#include "glueball/models/gpt2.h"
#include "glueball/models/mobilenet.h"
#include "glueball/models/pretrained.h"
#include "glueball/models/resnet.h"

namespace glueball::python {
namespace {

using models::BERT;
using models::GPT2;
using models::MobileNetV2;
using models::ResNet;

constexpr auto resnet_documentation = R"(A residual network, from images to logits.

Args:
    depth: 18, 26, 34, 50, 101 or 152.
    classes: The size of `head`'s result. With `None`, the result is the pooled features.
    in_channels: Those of the images, (batch, channels, height, width).
    width: The channels of the stem. Each stage after the first doubles them.
    small_stem: A 3x3 stem of stride 1 with no pooling, for images of about 32x32.)";

constexpr auto mobilenet_documentation = R"(A network of inverted residuals, from images to logits.

Args:
    multiplier: Scales the channels, which are then rounded to a multiple of 8.
    classes: The size of `head`'s result. With `None`, the result is the pooled features.
    in_channels: Those of the images, (batch, channels, height, width).
    dropout: The rate before the head.)";

constexpr auto bert_documentation = R"(A BERT encoder, by default of the base size.

A call takes `(ids, mask=None, types=None)`, each (batch, steps). `mask` is nonzero for a real
token. It returns the states, or with a pooler `(states, pooled)`. If the model has a `head`, which
may be assigned later, it returns that block's result alone.

Args:
    vocabulary: The number of ids.
    units: The size of a state.
    heads: The number of attention heads.
    layers: The number of transformer layers.
    hidden_units: The width of the feed-forward networks. By default 4 times `units`.
    max_positions: The most steps that a sequence may have.
    token_types: The number of values that `types` may take.
    padding_index: The id whose embedding gets no gradient.
    activation: Any name that `Activation` takes.
    dropout: The rate, wherever there is dropout.
    epsilon: That of the norms.
    pooler: Whether the first step also goes through a `Dense` and a tanh.
    classes: Adds a head: for each sequence if there is a pooler, and otherwise for each token.)";

constexpr auto gpt2_documentation = R"(The GPT-2 language model, by default of the smallest size.

A call takes `(ids, cache=None, mask=None, last_only=False)`, and maps ids of (batch, steps) to
logits of (batch, steps, vocabulary).

- `cache` is from `begin_cache` or an earlier call. With it the result is `(logits, cache)`.
- `mask` is (batch, cached steps + steps), and 0 for padding, which takes up no position.
- `last_only` computes the logits of the last step alone, as (batch, 1, vocabulary).

Args:
    vocabulary: The number of ids.
    units: The size of a state.
    heads: The number of attention heads.
    layers: The number of transformer layers.
    hidden_units: The width of the feed-forward networks. By default 4 times `units`.
    max_positions: The most steps that a sequence may have, with those in the cache.
    activation: Any name that `Activation` takes.
    dropout: The rate, wherever there is dropout.
    epsilon: That of the norms.
    tie_head: Whether the head's weight is the table of the tokens.)";

constexpr auto generate_documentation = R"(`prompt`, followed by up to `count` likeliest tokens.

It runs in predict mode, records nothing, and returns int64.

Args:
    prompt: Ids of (batch, steps).
    count: The most tokens to add.
    mask: Of the prompt's shape: 0 for padding, which must be on the left.
    end_token: A row that has produced this id repeats it, and generation stops once all rows have.
    use_cache: Without the cache, each step runs the whole sequence again.)";

/// A keyword of a model's constructor, and the option that it sets.
template <class Options, class T>
struct Keyword {
  const char* name;
  T Options::* member;
};
template <class Options, class T>
Keyword(const char*, T Options::*) -> Keyword<Options, T>;

/// Binds a constructor that takes each of `first` and `rest`, with the default that C++ has. Only
/// the first may be given by position. `_keywords` gives them back, for a model that C++ built.
template <class Model, class First, class... Rest>
BlockClass<Model> bind_class(nb::module_& module, const char* name, const char* doc,
                             Keyword<typename Model::Options, First> first,
                             Keyword<typename Model::Options, Rest>... rest) {
  const typename Model::Options defaults;
  BlockClass<Model> type(module, name, doc);
  // The keywords are in the order of the options.
  type.constructor([](First head, Rest... tail) { return Model({head, std::move(tail)...}); },
                   nb::arg(first.name) = defaults.*first.member, nb::kw_only(),
                   (nb::arg(rest.name) = defaults.*rest.member)...);
  type.attr("__replaceable__") = nb::make_tuple("head");
  type.def("_keywords", [=](const Model& model) {
    nb::dict keywords;
    keywords[first.name] = model.options().*first.member;
    ((keywords[rest.name] = model.options().*rest.member), ...);
    return keywords;
  });
  return type;
}

void bind_image_models(nb::module_& module) {
  using R = ResNet::Options;
  bind_class<ResNet>(module, "ResNet", resnet_documentation, Keyword{"depth", &R::depth},
                     Keyword{"classes", &R::classes}, Keyword{"in_channels", &R::in_channels},
                     Keyword{"width", &R::width}, Keyword{"small_stem", &R::small_stem});
  using M = MobileNetV2::Options;
  bind_class<MobileNetV2>(module, "MobileNetV2", mobilenet_documentation,
                          Keyword{"multiplier", &M::multiplier}, Keyword{"classes", &M::classes},
                          Keyword{"in_channels", &M::in_channels}, Keyword{"dropout", &M::dropout});
}

void bind_bert(nb::module_& module) {
  using O = BERT::Options;
  bind_class<BERT>(
      module, "BERT", bert_documentation, Keyword{"vocabulary", &O::vocabulary},
      Keyword{"units", &O::units}, Keyword{"heads", &O::heads}, Keyword{"layers", &O::layers},
      Keyword{"hidden_units", &O::hidden_units}, Keyword{"max_positions", &O::max_positions},
      Keyword{"token_types", &O::token_types}, Keyword{"padding_index", &O::padding_index},
      Keyword{"activation", &O::activation}, Keyword{"dropout", &O::dropout},
      Keyword{"epsilon", &O::epsilon}, Keyword{"pooler", &O::pooler},
      Keyword{"classes", &O::classes})
      .parameter("position_table", &BERT::position_table, "Of shape (max_positions, units).")
      .parameter("type_table", &BERT::type_table, "Of shape (token_types, units).")
      .attr("__arguments__") = nb::make_tuple("ids", "mask", "types");
}

Tensor generate(nb::handle self, const Tensor& prompt, std::int64_t count,
                const std::optional<Tensor>& mask, std::optional<std::int64_t> end_token,
                bool use_cache) {
  auto& model = dynamic_cast<GPT2&>(block_in(self));
  const ReleaseGil released;
  return model.generate(prompt, count, {mask.value_or(Tensor()), end_token, use_cache});
}

void bind_gpt2(nb::module_& module) {
  using O = GPT2::Options;
  bind_class<GPT2>(module, "GPT2", gpt2_documentation, Keyword{"vocabulary", &O::vocabulary},
                   Keyword{"units", &O::units}, Keyword{"heads", &O::heads},
                   Keyword{"layers", &O::layers}, Keyword{"hidden_units", &O::hidden_units},
                   Keyword{"max_positions", &O::max_positions},
                   Keyword{"activation", &O::activation}, Keyword{"dropout", &O::dropout},
                   Keyword{"epsilon", &O::epsilon}, Keyword{"tie_head", &O::tie_head})
      .parameter("position_table", &GPT2::position_table, "Of shape (max_positions, units).")
      .def(
          "begin_cache",
          [](nb::handle self, Size batch_size) {
            return from_tree(dynamic_cast<GPT2&>(block_in(self)).begin_cache(batch_size));
          },
          "batch_size"_a,
          nb::sig("def begin_cache(self, batch_size: typing.SupportsIndex) -> list[typing.Any]"),
          "A cache of no steps: for each layer, the keys and the values.")
      .def("generate", generate, "prompt"_a, "count"_a, nb::kw_only(), "mask"_a = nb::none(),
           "end_token"_a = nb::none(), "use_cache"_a = true, generate_documentation)
      .attr("__arguments__") = nb::make_tuple("ids", "cache", "mask", "last_only");
}

nb::object load_pretrained(const FilePath& folder) {
  std::shared_ptr<nn::Block> block;
  {
    const ReleaseGil released;
    block = models::load_pretrained(folder.text);
  }
  nb::object model = nb::cast(block);
  keep_recipe(model, model.type(), nb::cast<nb::dict>(model.attr("_keywords")()));
  expose_children(model);
  return model;
}

void load_weights(nb::handle model, const FilePath& path) {
  const nn::Block& block = block_in(model);
  const ReleaseGil released;
  models::load_weights(block, path.text);
}

}  // namespace

void bind_models(nb::module_& module) {
  bind_image_models(module);
  bind_bert(module);
  bind_gpt2(module);
  module.def("load_pretrained", load_pretrained, "folder"_a,
             nb::sig("def load_pretrained(folder: str | os.PathLike[str]) -> typing.Any"),
             "The model that config.json in `folder` describes, with its weights as float32.\n\n"
             "They are in model.safetensors or its shards. An unsupported setting raises.");
  module.def("load_weights", load_weights, "model"_a, "path"_a,
             nb::sig("def load_weights(model: glueball._core.nn.Block, path: str | "
                     "os.PathLike[str]) -> None"),
             "Sets all of a model's parameters, or none, from another library's safetensors.\n\n"
             "It serves where there is no config.json, as with torchvision.");
}

}  // namespace glueball::python
