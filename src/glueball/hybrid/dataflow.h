#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "glueball/engine/op.h"

// A graph is recorded as a string of words, which is also the key to its plan. It says everything
// about the graph but the addresses and contents of its buffers, which are numbered as they appear:
//
//   node     operator, attribute count, input count, output count, attributes, operands
//   operand  buffer, offset, layout
//   graph    nodes, one bit for each buffer (set for a held result), buffer count, SIMD target

namespace glueball::hybrid {

/// The words of a node before its attributes, and of an operand before its layout.
inline constexpr std::size_t node_header_words = 4;
inline constexpr std::size_t operand_header_words = 2;

/// A node's view of a buffer.
struct Use {
  int buffer;
  /// In bytes. For a graph's input it counts from that buffer's first use, so that a slice at
  /// another position of the same tensor makes the same graph.
  std::int64_t offset;
  engine::Layout layout;
};

/// One deferred operator.
struct Node {
  const engine::Op* op;
  engine::Words attributes;
  std::span<const Use> inputs;
  std::span<const Use> outputs;
};

/// One storage.
struct BufferInfo {
  /// The definition of a result. It is null for an input.
  const Use* definition = nullptr;
  /// The index of the node that computes it, if it is a result that is needed.
  int producer = -1;
  /// Whether it is a result that a tensor still refers to.
  bool held = false;
};

/// A graph decoded for planning, without the nodes that no held result depends on.
class Dataflow {
 public:
  /// `key` must outlive this.
  explicit Dataflow(engine::Words key);
  Dataflow(const Dataflow&) = delete;
  Dataflow& operator=(const Dataflow&) = delete;

  /// In order of creation.
  std::vector<Node> nodes;
  std::vector<BufferInfo> buffers;
  int dead_nodes = 0;

 private:
  void decode_nodes(engine::Words words);
  void drop_dead_nodes();

  std::vector<Use> uses_;
};

}  // namespace glueball::hybrid
