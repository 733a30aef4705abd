#include "glueball/io/printing.h"

#include <ostream>

#include "glueball/base/fail.h"
#include "glueball/engine/value.h"
#include "glueball/io/float_column.h"
#include "glueball/ops/indexing.h"
#include "glueball/ops/joining.h"
#include "glueball/ops/shape.h"

namespace glueball {
namespace {

using Words = std::vector<std::string>;

// `x` with only `count` slices at each end of each axis, so that no more is ever read.
Tensor edges(Tensor x, std::int64_t count) {
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (engine::layout_of(x).dims[axis] > 2 * count) {
      const Tensors parts = split_at(x, {count, -count}, axis);
      x = concat({parts.front(), parts.back()}, axis);
    }
  }
  return x;
}

template <class T>
Words integer_column(const std::vector<T>& values) {
  Words words;
  for (const T value : values) {
    words.push_back(std::to_string(value));
  }
  return words;
}

Words column(const Tensor& x, int precision, SourceLine caller) {
  if (is_floating(x.dtype())) {
    return io::float_column(x.to_vector<double>(caller), x.dtype(), precision);
  }
  if (is_integer(x.dtype())) {
    return is_unsigned(x.dtype()) ? integer_column(x.to_vector<std::uint64_t>(caller))
                                  : integer_column(x.to_vector<std::int64_t>(caller));
  }
  Words words;
  const char* const yes = x.rank() == 0 ? "True" : " True";
  for (const bool value : x.to_vector<bool>(caller)) {
    words.emplace_back(value ? yes : "False");
  }
  return words;
}

/// Lays words out in nested brackets.
class Printer {
 public:
  /// `words` are the elements of a tensor of `dims`, or those of its `edges` if it is `summarised`.
  Printer(const Dims& dims, bool summarised, Words words, const PrintOptions& options)
      : dims_(dims),
        summarised_(summarised),
        words_(std::move(words)),
        options_(options),
        text_(options.indent, ' ') {
    for (const std::string& word : words_) {
      word_width_ = std::max(word_width_, word.size());
    }
  }

  std::string print() {
    dims_.empty() ? add_word(next_word()) : add_axis(0);
    return text_.substr(options_.indent);
  }

 private:
  std::string next_word() { return fmt::format("{:>{}}", words_[used_++], word_width_); }

  void break_line(std::int64_t lines, std::int64_t depth) {
    text_.erase(text_.find_last_not_of(' ') + 1).append(lines, '\n');
    line_start_ = std::ssize(text_);
    text_.append(options_.indent + depth, ' ');
  }

  // Every line keeps room for all the brackets that may close on it.
  void add_word(const std::string& word) {
    const std::int64_t rank = std::ssize(dims_);
    const std::int64_t used = std::ssize(text_) - line_start_;
    if (used > options_.indent + rank && used + std::ssize(word) + rank > options_.line_width) {
      break_line(1, rank);
    }
    text_ += word;
  }

  void add_axis(std::int64_t axis) {
    const std::int64_t inner_axes = std::ssize(dims_) - 1 - axis;
    const std::int64_t edge = options_.edge_items;
    const bool cut = summarised_ && dims_[axis] > 2 * edge;
    text_ += '[';
    for (std::int64_t i = 0; i < (cut ? 2 * edge + 1 : dims_[axis]); ++i) {
      if (i > 0) {
        text_ += options_.separator;
      }
      if (i > 0 && inner_axes > 0) {
        break_line(inner_axes, axis + 1);
      }
      if (cut && i == edge) {
        add_word("...");
      } else if (inner_axes > 0) {
        add_axis(axis + 1);
      } else {
        add_word(next_word());
      }
    }
    text_ += ']';
  }

  const Dims& dims_;
  const bool summarised_;
  const Words words_;
  const PrintOptions& options_;
  std::string text_;
  std::size_t word_width_ = 0;
  std::size_t used_ = 0;
  std::int64_t line_start_ = 0;
};

}  // namespace

std::string to_string(const Tensor& x, const PrintOptions& options, SourceLine caller) {
  if (options.precision < 0 || options.indent < 0 || options.edge_items < 1) {
    fail(
        "to_string: precision and indent must be at least 0 and edge_items at least 1, "
        "not {}, {} and {}",
        options.precision, options.indent, options.edge_items);
  }
  if (!x.defined()) {
    return "undefined";
  }
  const engine::Layout& layout = engine::layout_of(x);
  if (layout.count() == 0) {
    return "[]";
  }
  const bool summarised = layout.count() > options.threshold;
  const Tensor shown = summarised ? edges(detach(x), options.edge_items) : x;
  return Printer(layout.dims, summarised, column(shown, options.precision, caller), options)
      .print();
}

std::ostream& operator<<(std::ostream& out, const Tensor& x) { return out << to_string(x, {}, {}); }

}  // namespace glueball
