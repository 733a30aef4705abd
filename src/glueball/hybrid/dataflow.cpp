#include "glueball/hybrid/dataflow.h"

#include <bit>

namespace glueball::hybrid {

Dataflow::Dataflow(engine::Words key) {
  const std::int64_t buffer_count = key[key.size() - 2];
  const engine::Words held = key.last(2 + ceil_div(buffer_count, 64));
  buffers.resize(buffer_count);
  for (std::int64_t i = 0; i < buffer_count; ++i) {
    buffers[i].held = (held[i / 64] >> (i % 64) & 1) != 0;
  }
  decode_nodes(key.first(key.size() - held.size()));
  drop_dead_nodes();
}

void Dataflow::decode_nodes(engine::Words words) {
  std::vector<const std::int64_t*> headers;
  for (const std::int64_t* word = words.data(); word != words.data() + words.size();) {
    const std::int64_t* header = headers.emplace_back(word);
    word += node_header_words + header[1];
    for (std::int64_t i = 0; i < header[2] + header[3]; ++i) {
      const auto buffer = static_cast<int>(*word++);
      const std::int64_t offset = *word++;
      uses_.push_back({buffer, offset, engine::decode_layout(word)});
    }
  }
  // The uses have stopped moving, so the nodes can point at them.
  std::span<const Use> rest = uses_;
  nodes.reserve(headers.size());
  for (const std::int64_t* header : headers) {
    nodes.push_back({std::bit_cast<const engine::Op*>(header[0]),
                     engine::Words(header + node_header_words, header[1]), rest.first(header[2]),
                     rest.subspan(header[2], header[3])});
    rest = rest.subspan(header[2] + header[3]);
    for (const Use& output : nodes.back().outputs) {
      buffers[output.buffer].definition = &output;
    }
  }
}

void Dataflow::drop_dead_nodes() {
  std::vector<bool> read(buffers.size());
  const auto needed = [&](const Use& use) { return buffers[use.buffer].held || read[use.buffer]; };
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    if (std::ranges::none_of(node->outputs, needed)) {
      node->op = nullptr;
      continue;
    }
    for (const Use& input : node->inputs) {
      read[input.buffer] = true;
    }
  }
  dead_nodes =
      static_cast<int>(std::erase_if(nodes, [](const Node& n) { return n.op == nullptr; }));
  for (int i = 0; i < std::ssize(nodes); ++i) {
    for (const Use& output : nodes[i].outputs) {
      buffers[output.buffer].producer = i;
    }
  }
}

}  // namespace glueball::hybrid
