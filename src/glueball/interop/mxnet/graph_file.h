#pragma once

#include "glueball/interop/mxnet/attributes.h"
#include "glueball/io/json.h"

// The nodes of a symbol's JSON as they stand, whichever generation of MXNet wrote them.

namespace glueball::mxnet {

/// An output of a node.
struct Entry {
  int node;
  int output;
};

struct FileNode {
  /// It is "null" for a variable.
  std::string op;
  std::string name;
  AttributeMap attributes;
  std::vector<Entry> inputs;
  /// They belong to the JSON.
  std::vector<const io::Json*> subgraphs;
  /// One more than the last of its outputs that anything uses.
  int used_outputs = 0;

  bool is_variable() const { return op == "null"; }
  /// What errors call it, as in "conv0 (Convolution)".
  std::string called() const;
};

struct GraphFile {
  /// A node id that is out of range raises `FormatError`.
  explicit GraphFile(const io::Json& json);

  /// The nodes that the heads need, in MXNet's order: depth first, each after its inputs. A cycle
  /// raises `FormatError`.
  std::vector<int> order() const;

  std::vector<FileNode> nodes;
  std::vector<Entry> heads;
  /// What the graph states, if it does.
  std::optional<int> version;
  bool numpy_shape = false;
};

}  // namespace glueball::mxnet
