#pragma once

#include <map>
#include <set>
#include <unordered_map>

#include "glueball/base/size_observer.h"
#include "glueball/symbol/graph.h"
#include "glueball/symbol/size_rules.h"

namespace glueball::symbol {

/// The size nodes that one graph has so far.
struct SizeNodes {
  /// By term.
  std::unordered_map<std::int64_t, Source> sources;
  /// The relation, and the identity and the value of each side.
  std::set<std::array<std::int64_t, 5>> checks;
};

/// The graph that a `SizeTracker` writes to.
class SizeSink {
 public:
  virtual Source source_of(const Tensor& tensor) = 0;
  virtual Source add_node(Node node) = 0;
  virtual SizeNodes& size_nodes() = 0;

 protected:
  ~SizeSink() = default;
};

/// Knows what each symbolic size of a trace stands for. A size gets nodes only once an operator or
/// a check uses it, so reading a shape leaves nothing in the graph.
class SizeTracker final : public SizeObserver {
 public:
  explicit SizeTracker(SizeSink& sink) : sink_(sink) {}

  /// Forgets every term. A size that the host kept from before is a plain number from now on.
  void start_pass();
  /// Whether `size` may differ in another call.
  bool varies(Size size) const { return find(size) != nullptr; }

  /// The shape of `input`, whose axes are dynamic where they have a name. Those of one name are
  /// equal.
  Shape input_shape(const Tensor& input, const std::vector<std::string>& axis_names);
  /// The shape of `tensor`, with every axis dynamic. `origin` names it in errors.
  Shape dynamic_shape(const Tensor& tensor, std::string_view origin);
  /// The shape of an `output` of `op`, whose inputs had the shapes `inputs`.
  Shape output_shape(const Tensor& output, const engine::Op& op, const AttributeList& attributes,
                     std::span<const Shape> inputs);
  /// The size that the integer `scalar` holds, which is `value` now.
  Size element_of(const Tensor& scalar, std::int64_t value);

  /// The value that holds `size`, for which this adds any nodes that the graph lacks.
  Source source_of(Size size);

  std::int64_t on_combine(SizeOp op, Size a, Size b) override;
  void on_assume(SizeRelation relation, Size a, Size b) override;

 private:
  /// An operation on a tensor, or else on two sizes.
  struct Term {
    std::shared_ptr<const Operation> operation;
    Tensor tensor;
    Size a;
    Size b;
    /// What an error calls it.
    std::string text;
    /// Whether it is never negative.
    bool is_natural = true;
    /// The first term that is known to equal it.
    std::int64_t identity = 0;
  };

  const Term* find(Size size) const;
  std::int64_t add(Term term);
  Size axis_of(const Tensor& tensor, int axis, std::string text, std::int64_t identity = 0);
  Extent extent_of(Size size) const;
  bool is_natural(Size size) const;
  bool is_certain(SizeRelation relation, Size a, Size b) const;
  std::optional<Size> simplified(SizeOp op, Size a, Size b) const;
  std::string text_of(Size size, bool as_factor) const;
  template <class Kind, class... Arguments>
  std::shared_ptr<const Operation> shared(const std::string& key, const Arguments&... arguments);

  SizeSink& sink_;
  /// Equal operations are one object, so that equal nodes compare equal.
  std::unordered_map<std::string, std::shared_ptr<const Operation>> operations_;

  /// The id of `terms_[0]`. No two passes of any traces have an id in common.
  std::int64_t first_id_ = 0;
  std::vector<Term> terms_;
  std::map<std::string, std::int64_t> named_identities_;
  /// The first result of each operation, by the identity and the value of each operand.
  std::map<std::array<std::int64_t, 5>, std::int64_t> results_;
};

}  // namespace glueball::symbol
