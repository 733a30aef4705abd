#include "glueball/models/hub/config.h"

#include "glueball/base/fail.h"
#include "glueball/io/file.h"
#include "glueball/models/bert.h"
#include "glueball/models/gpt2.h"
#include "glueball/models/hub/settings.h"
#include "glueball/models/layouts.h"
#include "glueball/models/mobilenet.h"
#include "glueball/models/resnet.h"
#include "glueball/models/support.h"

// A setting that is absent has the default of the library that wrote the file.

namespace glueball::models::hub {
namespace {

/// Layers are built before the weights are compared with them, so their number has a limit.
constexpr std::int64_t max_layers = 1024;

std::int64_t label_count(const Settings& settings) {
  std::int64_t count = 2;
  if (const io::Json* labels = settings.find("id2label")) {
    io::locate_errors("id2label", [&] { count = std::ssize(labels->object()); });
  }
  return settings.size("num_labels").value_or(count);
}

/// Our name for the activation under `key`.
std::string activation(const Settings& settings, std::string_view key, std::string_view fallback) {
  if (settings.find(key) == nullptr) {
    return std::string(fallback);
  }
  const std::string name = settings.word(
      key, {"gelu", "gelu_new", "gelu_fast", "gelu_pytorch_tanh", "relu", "silu", "swish"});
  return name.starts_with("gelu_") ? "gelu_tanh" : name;
}

/// The rate under `key`. Our transformers have one rate, so the `others` must be the same.
double dropout(const Settings& settings, std::string_view key,
               std::initializer_list<std::string_view> others) {
  const double rate = settings.fraction(key, 0.1);
  for (const std::string_view other : others) {
    if (settings.fraction(other, 0.1) != rate) {
      settings.refuse(other, fmt::format("the rate of {}, which is {}", key, rate));
    }
  }
  return rate;
}

std::shared_ptr<nn::Block> timm_model(const Settings& settings) {
  settings.require("model_args", "{}");
  settings.require("global_pool", R"("avg")");
  const std::string name =
      settings.word("architecture", {"resnet18", "resnet26", "resnet34", "resnet50", "resnet101",
                                     "resnet152", "mobilenetv2_035", "mobilenetv2_050",
                                     "mobilenetv2_075", "mobilenetv2_100", "mobilenetv2_140"});
  const std::int64_t count = settings.integer("num_classes", 0, max_option_size).value_or(1000);
  const auto classes = count == 0 ? std::nullopt : std::optional(count);
  const int number = std::stoi(name.substr(name.find_last_not_of("0123456789") + 1));
  if (name.starts_with("resnet")) {
    return std::make_shared<ResNet>(ResNetOptions{.depth = number, .classes = classes});
  }
  return std::make_shared<MobileNetV2>(
      MobileNetV2Options{.multiplier = number / 100.0, .classes = classes, .dropout = 0});
}

const ResNetLayout& layout_of(const Settings& settings) {
  const bool bottleneck = settings.word("layer_type", {"bottleneck", "basic"}) == "bottleneck";
  const io::Json* depths = settings.find("depths");
  const std::string wanted = depths == nullptr ? "[3,4,6,3]" : depths->dump();
  std::string known;
  for (const ResNetLayout& layout : resnet_layouts) {
    if (layout.bottleneck == bottleneck) {
      const std::string blocks = io::Json::array_of(layout.blocks).dump();
      if (blocks == wanted) {
        return layout;
      }
      known += blocks + ", ";
    }
  }
  settings.refuse("depths", known + "with this layer_type");
}

ResNetOptions resnet_options(const Settings& settings) {
  settings.require("hidden_act", R"("relu")");
  settings.require("downsample_in_first_stage", "false");
  settings.require("downsample_in_bottleneck", "false");
  const ResNetLayout& layout = layout_of(settings);
  const std::int64_t width = settings.size("embedding_size").value_or(64);
  const std::int64_t first = layout.bottleneck ? 4 * width : width;
  settings.require("hidden_sizes",
                   fmt::format("[{},{},{},{}]", first, 2 * first, 4 * first, 8 * first));
  const bool has_head = settings.word("architectures", {"ResNetForImageClassification",
                                                        "ResNetModel"}) != "ResNetModel";
  return {.depth = layout.depth,
          .classes = has_head ? std::optional(label_count(settings)) : std::nullopt,
          .in_channels = settings.size("num_channels").value_or(3),
          .width = width};
}

BERTOptions bert_options(const Settings& settings, bool has_pooler) {
  settings.require("position_embedding_type", R"("absolute")");
  settings.require("is_decoder", "false");
  const std::string task = settings.word(
      "architectures", {"BertModel", "BertForMaskedLM", "BertForPreTraining",
                        "BertForSequenceClassification", "BertForTokenClassification"});
  const std::int64_t vocabulary = settings.size("vocab_size").value_or(30522);
  BERTOptions options = {
      .vocabulary = vocabulary,
      .units = settings.size("hidden_size").value_or(768),
      .heads = settings.size("num_attention_heads").value_or(12),
      .layers = settings.integer("num_hidden_layers", 1, max_layers).value_or(12),
      .hidden_units = settings.size("intermediate_size").value_or(3072),
      .max_positions = settings.size("max_position_embeddings").value_or(512),
      .token_types = settings.size("type_vocab_size").value_or(2),
      .padding_index =
          settings.has_null("pad_token_id")
              ? std::nullopt
              : std::optional(settings.integer("pad_token_id", 0, vocabulary - 1).value_or(0)),
      .activation = activation(settings, "hidden_act", "gelu"),
      .dropout = dropout(settings, "hidden_dropout_prob", {"attention_probs_dropout_prob"}),
      .epsilon = settings.fraction("layer_norm_eps", 1e-12),
      .pooler = has_pooler};
  if (task.ends_with("Classification")) {
    options.pooler = task == "BertForSequenceClassification";
    options.classes = label_count(settings);
    if (settings.find("classifier_dropout") != nullptr) {
      dropout(settings, "hidden_dropout_prob", {"classifier_dropout"});
    }
  }
  return options;
}

GPT2Options gpt2_options(const Settings& settings) {
  settings.word("architectures", {"GPT2LMHeadModel", "GPT2Model"});
  settings.require("scale_attn_weights", "true");
  settings.require("scale_attn_by_inverse_layer_idx", "false");
  // transformers also takes BERT's names for four sizes, and prefers them.
  const auto size = [&](std::string_view key, std::string_view alias, std::int64_t fallback,
                        std::int64_t most = max_option_size) {
    return settings.integer(settings.find(alias) != nullptr ? alias : key, 1, most)
        .value_or(fallback);
  };
  return {.vocabulary = settings.size("vocab_size").value_or(50257),
          .units = size("n_embd", "hidden_size", 768),
          .heads = size("n_head", "num_attention_heads", 12),
          .layers = size("n_layer", "num_hidden_layers", 12, max_layers),
          .hidden_units = settings.size("n_inner"),
          .max_positions = size("n_positions", "max_position_embeddings", 1024),
          .activation = activation(settings, "activation_function", "gelu_tanh"),
          .dropout = dropout(settings, "resid_pdrop", {"attn_pdrop", "embd_pdrop"}),
          .epsilon = settings.fraction("layer_norm_epsilon", 1e-5),
          .tie_head = settings.flag("tie_word_embeddings", true)};
}

}  // namespace

std::shared_ptr<nn::Block> build(const io::Json& config, bool has_pooler) {
  const Settings settings(config);
  for (const std::string_view key : {"auto_map", "pruned_heads", "quantization_config"}) {
    settings.require(key, "{}");
  }
  settings.require("add_cross_attention", "false");
  if (settings.find("model_type") == nullptr) {
    if (settings.find("architecture") == nullptr) {
      fail<FormatError>("it has neither transformers' model_type nor timm's architecture");
    }
    return timm_model(settings);
  }
  const std::string type = settings.word("model_type", {"bert", "gpt2", "resnet"});
  if (type == "bert") {
    return std::make_shared<BERT>(bert_options(settings, has_pooler));
  }
  if (type == "gpt2") {
    return std::make_shared<GPT2>(gpt2_options(settings));
  }
  return std::make_shared<ResNet>(resnet_options(settings));
}

}  // namespace glueball::models::hub
