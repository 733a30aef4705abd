#include "glueball/models/hub/names.h"

#include <algorithm>
#include <map>

#include "glueball/base/fail.h"
#include "glueball/models/bert.h"
#include "glueball/models/gpt2.h"
#include "glueball/models/layouts.h"
#include "glueball/models/mobilenet.h"
#include "glueball/models/resnet.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/joining.h"
#include "glueball/ops/shape.h"

namespace glueball::models::hub {
namespace {

using fmt::format;

/// Our name for each of another library's: of a layer, or of a parameter that is in no layer here.
using Names = std::map<std::string, std::string, std::less<>>;

void add_conv_norm(Names& names, const std::string& ours, const std::string& conv,
                   const std::string& norm) {
  names[conv] = ours + ".conv";
  names[norm] = ours + ".norm";
}

// timm has torchvision's names.
Names resnet_names(const ResNetLayout& layout) {
  Names names = {{"fc", "head"}, {"classifier.1", "head"}};
  const auto add_transformers = [&](const std::string& ours, const std::string& theirs) {
    add_conv_norm(names, ours, theirs + ".convolution", theirs + ".normalization");
  };
  add_conv_norm(names, "stem", "conv1", "bn1");
  add_transformers("stem", "embedder.embedder");
  for (std::size_t s = 0; s < layout.blocks.size(); ++s) {
    for (std::int64_t b = 0; b < layout.blocks[s]; ++b) {
      const std::string ours = format("stages.{}.{}.", s, b);
      const std::string timm = format("layer{}.{}.", s + 1, b);
      const std::string transformers = format("encoder.stages.{}.layers.{}.", s, b);
      add_conv_norm(names, ours + "shortcut", timm + "downsample.0", timm + "downsample.1");
      add_transformers(ours + "shortcut", transformers + "shortcut");
      for (int i = 0; i < (layout.bottleneck ? 3 : 2); ++i) {
        const std::string part = format("{}body.{}", ours, i);
        add_conv_norm(names, part, format("{}conv{}", timm, i + 1), format("{}bn{}", timm, i + 1));
        add_transformers(part, format("{}layer.{}", transformers, i));
      }
    }
  }
  return names;
}

Names mobilenet_names() {
  Names names = {{"classifier", "head"}, {"classifier.1", "head"}};
  int index = 1;
  for (std::size_t s = 0; s < mobilenet_v2_stages.size(); ++s) {
    const MobileNetV2Stage& stage = mobilenet_v2_stages[s];
    const auto timm_parts =
        stage.expansion > 1 ? std::vector{"pw", "dw", "pwl"} : std::vector{"dw", "pw"};
    for (std::int64_t b = 0; b < stage.blocks; ++b, ++index) {
      for (std::size_t i = 0; i < timm_parts.size(); ++i) {
        const std::string ours = format("features.{}.body.{}", index, i);
        add_conv_norm(names, ours, format("blocks.{}.{}.conv_{}", s, b, timm_parts[i]),
                      format("blocks.{}.{}.bn{}", s, b, i + 1));
        // torchvision nests each pair but the last.
        const std::string place = format("features.{}.conv.{}", index, i);
        if (i + 1 < timm_parts.size()) {
          add_conv_norm(names, ours, place + ".0", place + ".1");
        } else {
          add_conv_norm(names, ours, place, format("features.{}.conv.{}", index, i + 1));
        }
      }
    }
  }
  const std::string last = format("features.{}", index);
  add_conv_norm(names, "features.0", "conv_stem", "bn1");
  add_conv_norm(names, "features.0", "features.0.0", "features.0.1");
  add_conv_norm(names, last, "conv_head", "bn2");
  add_conv_norm(names, last, last + ".0", last + ".1");
  return names;
}

/// `names`, and `parts` for each of the `layers` that the other library has under `stack`.
Names with_layers(Names names, std::string_view stack, std::int64_t layers, const Names& parts) {
  for (std::int64_t i = 0; i < layers; ++i) {
    for (const auto& [theirs, ours] : parts) {
      names[format("{}.{}.{}", stack, i, theirs)] = format("body.{}.{}", i, ours);
    }
  }
  return names;
}

Names bert_names(std::int64_t layers) {
  return with_layers({{"embeddings.word_embeddings", "tokens"},
                      {"embeddings.position_embeddings.weight", "position_table"},
                      {"embeddings.token_type_embeddings.weight", "type_table"},
                      {"embeddings.LayerNorm", "norm"},
                      {"pooler.dense", "pooler"},
                      {"classifier", "head"}},
                     "encoder.layer", layers,
                     {{"attention.self.query", "attention.query"},
                      {"attention.self.key", "attention.key"},
                      {"attention.self.value", "attention.value"},
                      {"attention.output.dense", "attention.output"},
                      {"attention.output.LayerNorm", "attention_norm"},
                      {"intermediate.dense", "hidden"},
                      {"output.dense", "output"},
                      {"output.LayerNorm", "feed_forward_norm"}});
}

Names gpt2_names(std::int64_t layers) {
  return with_layers({{"wte", "tokens"},
                      {"wpe.weight", "position_table"},
                      {"ln_f", "body.norm"},
                      {"lm_head", "head"}},
                     "h", layers,
                     {{"ln_1", "attention_norm"},
                      {"attn.c_attn.query", "attention.query"},
                      {"attn.c_attn.key", "attention.key"},
                      {"attn.c_attn.value", "attention.value"},
                      {"attn.c_proj", "attention.output"},
                      {"ln_2", "feed_forward_norm"},
                      {"mlp.c_fc", "hidden"},
                      {"mlp.c_proj", "output"}});
}

/// Our name for `original`. One that `names` lacks stays as it is, for the load to report.
std::string translate(const Names& names, const std::string& original) {
  std::string_view name = original;
  for (const std::string_view prefix : {"module.", "bert.", "transformer.", "resnet."}) {
    name.remove_prefix(name.starts_with(prefix) ? prefix.size() : 0);
  }
  if (const auto whole = names.find(name); whole != names.end()) {
    return whole->second;
  }
  const std::size_t dot = name.rfind('.');
  const auto layer = names.find(name.substr(0, dot));
  if (layer == names.end()) {
    return original;
  }
  std::string_view leaf = name.substr(dot + 1);
  if (layer->second.ends_with("norm")) {
    leaf = leaf == "weight" ? "gamma" : leaf == "bias" ? "beta" : leaf;
  }
  return format("{}.{}", layer->second, leaf);
}

/// Whether PyTorch keeps `slot` beside the weights: a counter, the positions or the causal mask.
bool is_buffer(const SavedSlot& slot) {
  constexpr auto endings = std::to_array(
      {".num_batches_tracked", "embeddings.position_ids", ".attn.bias", ".attn.masked_bias"});
  return std::ranges::any_of(endings,
                             [&](const char* end) { return slot.names[0].ends_with(end); });
}

bool is_pooler(const SavedSlot& slot) {
  return slot.names[0].starts_with("pooler.") || slot.names[0].starts_with("bert.pooler.");
}

/// GPT-2's files have matrices of (in, out), and the query, key and value side by side in one.
std::vector<SavedSlot> as_dense_layers(std::vector<SavedSlot> slots) {
  std::vector<SavedSlot> result;
  for (SavedSlot& slot : slots) {
    // Taking the value frees each original as soon as it is copied.
    const Tensor value = std::move(slot.value);
    const std::string& name = slot.names[0];
    const std::size_t dot = name.rfind('.');
    const std::string layer = name.substr(0, dot);
    if (layer.ends_with(".c_attn") && dot != std::string::npos && value.rank() > 0 &&
        value.size(-1) % 3 == 0) {
      const Tensors thirds = split(value, 3, -1);
      for (std::size_t i = 0; const char* part : {"query", "key", "value"}) {
        result.push_back({{format("{}.{}{}", layer, part, name.substr(dot))},
                          contiguous(transpose(thirds[i++]))});
      }
    } else {
      const bool is_transposed = layer.ends_with(".c_proj") || layer.ends_with(".c_fc");
      result.push_back({slot.names, is_transposed ? contiguous(transpose(value)) : value});
    }
  }
  return result;
}

}  // namespace

bool has_pooler(const std::vector<SavedSlot>& slots) {
  return std::ranges::any_of(slots, is_pooler);
}

void load(const nn::Block& model, std::vector<SavedSlot> slots, std::string_view source) {
  std::erase_if(slots, is_buffer);
  Names names;
  if (const auto* resnet = dynamic_cast<const ResNet*>(&model)) {
    names = resnet_names(resnet_layout(resnet->options().depth));
  } else if (dynamic_cast<const MobileNetV2*>(&model) != nullptr) {
    names = mobilenet_names();
  } else if (const auto* bert = dynamic_cast<const BERT*>(&model)) {
    names = bert_names(bert->options().layers);
    // "cls" holds the heads that served only to pretrain the encoder.
    std::erase_if(slots, [&](const SavedSlot& slot) {
      return slot.names[0].starts_with("cls.") || (is_pooler(slot) && !bert->options().pooler);
    });
  } else if (const auto* gpt2 = dynamic_cast<const GPT2*>(&model)) {
    names = gpt2_names(gpt2->options().layers);
    slots = as_dense_layers(std::move(slots));
  } else {
    fail<TypeError>(
        "load_weights: it takes a ResNet, MobileNetV2, BERT or GPT2, not a {}; use load_parameters",
        model.type_name());
  }
  load_slots(model.collect_params(), slots, source,
             {.rename = [&](const std::string& name) { return translate(names, name); },
              .dtype_from = DTypeFrom::model},
             "The weights are not those of this model, with these sizes");
}

}  // namespace glueball::models::hub
