#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace glueball {

/// Numbers by name, such as "loss" and "validation_accuracy", in the order that they were set.
class Figures {
 public:
  /// One of them.
  struct Figure {
    std::string name;
    double value;
  };

  /// The figure called `name`. An unknown name raises.
  double operator[](std::string_view name) const;
  /// The figure called `name`, if there is one.
  std::optional<double> get(std::string_view name) const;
  /// Adds a figure, or replaces the one of that name.
  void set(std::string_view name, double value);

  auto begin() const { return figures_.begin(); }
  auto end() const { return figures_.end(); }

 private:
  std::vector<Figure> figures_;
};

/// The figures on one line, to four digits: "loss 0.2513  accuracy 0.91".
std::string to_string(const Figures& figures);

/// What `fit` measured, those epochs included that came before it resumed.
struct History {
  /// The figures of each finished epoch.
  std::vector<Figures> epochs;
  /// The first epoch with the best monitored figure, counted from 1. NaN is never the best.
  std::optional<std::int64_t> best_epoch;

  /// The name of each figure that any epoch has.
  std::vector<std::string> names() const;
  /// One figure over the epochs, with NaN for those that lack it. A name that none has raises.
  std::vector<double> operator[](std::string_view name) const;
};

/// A table with a row for each epoch, in which a star marks the best.
std::string to_string(const History& history);

}  // namespace glueball
