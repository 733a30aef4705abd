#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "glueball/engine/tensor.h"

// Metrics read each batch on the host and accumulate in double. As in Gluon, the labels come first.
// Their shape may differ from the one expected only by axes of size 1.

namespace glueball::metric {

/// Which way a figure improves.
enum class Better : std::uint8_t { unknown, lower, higher };

/// A figure of merit over all the batches since the last `reset`.
class Metric {
 public:
  virtual ~Metric() = default;

  /// Takes in a batch. If it raises, it has taken in nothing.
  virtual void update(const Tensor& labels, const Tensor& predictions) = 0;
  /// The figure, which is NaN while there are no samples.
  virtual double get() const = 0;
  /// Forgets all the batches.
  virtual void reset() = 0;
  /// A copy, with all that was taken in.
  virtual std::unique_ptr<Metric> clone() const = 0;

  /// All that was taken in, as numbers for a checkpoint or for another process.
  virtual std::vector<double> totals() const = 0;
  /// Takes in the `totals` of a metric like this one. After `reset`, that restores it bit for bit.
  virtual void merge(std::span<const double> totals) = 0;

  /// What errors and reports call it.
  const std::string& name() const { return name_; }
  /// Which way it improves.
  Better better() const { return better_; }

 protected:
  Metric(std::string name, Better better) : name_(std::move(name)), better_(better) {}
  Metric(const Metric&) = default;
  Metric& operator=(const Metric&) = default;

 private:
  std::string name_;
  Better better_;
};

/// A metric that is the mean of one term for each label.
class Mean : public Metric {
 public:
  double get() const override;
  void reset() override;
  std::vector<double> totals() const override;
  void merge(std::span<const double> totals) override;

 protected:
  using Metric::Metric;
  /// Takes in each of `terms`, in order, so that no bit depends on how the batches were cut.
  void add(const std::vector<double>& terms);

 private:
  double sum_ = 0;
  std::int64_t count_ = 0;
};

/// The mean of all the values that a function gives for the batches, such as one for each sample.
class Custom : public Mean {
 public:
  using Function = std::function<Tensor(const Tensor& labels, const Tensor& predictions)>;

  Custom(std::string name, Function function, Better better = Better::unknown)
      : Mean(std::move(name), better), function_(std::move(function)) {}
  void update(const Tensor& labels, const Tensor& predictions) override;
  std::unique_ptr<Metric> clone() const override { return std::make_unique<Custom>(*this); }

 private:
  Function function_;
};

/// Options of `Accuracy`, `TopKAccuracy` and `MCC`.
struct ClassOptions {
  /// The axis of the classes, in predictions that are scores.
  int axis = -1;
};

/// The share of right predictions. Float predictions are a score for each class, of which the first
/// best wins and a NaN is wrong. Integers and bools are the classes themselves.
class Accuracy : public Mean {
 public:
  explicit Accuracy(ClassOptions options = {})
      : Mean("Accuracy", Better::higher), axis_(options.axis) {}
  void update(const Tensor& labels, const Tensor& predictions) override;
  std::unique_ptr<Metric> clone() const override { return std::make_unique<Accuracy>(*this); }

 private:
  int axis_;
};

/// The share of labels that are among the `k` best scores. Of equal scores the first is the better.
class TopKAccuracy : public Mean {
 public:
  explicit TopKAccuracy(std::int64_t k, ClassOptions options = {});
  void update(const Tensor& labels, const Tensor& predictions) override;
  std::unique_ptr<Metric> clone() const override { return std::make_unique<TopKAccuracy>(*this); }

 private:
  std::int64_t k_;
  int axis_;
};

/// The mean absolute error over all the elements.
class MAE : public Mean {
 public:
  MAE() : Mean("MAE", Better::lower) {}
  void update(const Tensor& labels, const Tensor& predictions) override;
  std::unique_ptr<Metric> clone() const override { return std::make_unique<MAE>(*this); }
};

/// The mean squared error over all the elements.
class MSE : public Mean {
 public:
  MSE() : Mean("MSE", Better::lower) {}
  void update(const Tensor& labels, const Tensor& predictions) override;
  std::unique_ptr<Metric> clone() const override { return std::make_unique<MSE>(*this); }
};

/// Options of `Perplexity`.
struct PerplexityOptions {
  /// The axis of the classes.
  int axis = -1;
  /// Whether the predictions are logits, or else probabilities.
  bool from_logits = false;
  /// A label whose places do not count, as for padding.
  std::optional<std::int64_t> ignore_label;
};

/// `exp(-mean(log(p)))`, where `p` is the probability that a prediction gives its label.
class Perplexity : public Mean {
 public:
  explicit Perplexity(const PerplexityOptions& options = {})
      : Mean("Perplexity", Better::lower), options_(options) {}
  void update(const Tensor& labels, const Tensor& predictions) override;
  std::unique_ptr<Metric> clone() const override { return std::make_unique<Perplexity>(*this); }
  double get() const override;

 private:
  PerplexityOptions options_;
};

/// A metric of how often each class was the label, the prediction, or both. It reads predictions as
/// `Accuracy` does, but refuses NaN.
class Confusion : public Metric {
 public:
  void update(const Tensor& labels, const Tensor& predictions) override;
  void reset() override { tallies_.clear(); }
  std::vector<double> totals() const override;
  void merge(std::span<const double> totals) override;

 protected:
  /// The counts for one class.
  struct Tally {
    double labelled = 0;
    double predicted = 0;
    double both = 0;
  };

  /// Which classes an update accepts.
  enum class Classes : bool { any, binary };

  Confusion(std::string name, int axis, Classes classes)
      : Metric(std::move(name), Better::higher), axis_(axis), classes_(classes) {}
  /// The counts of each class that has occurred.
  const std::map<std::int64_t, Tally>& tallies() const { return tallies_; }

 private:
  int axis_;
  Classes classes_;
  std::map<std::int64_t, Tally> tallies_;
};

/// Options of `F1`.
struct F1Options {
  /// The axis of the classes, in predictions that are scores.
  int axis = -1;
  /// Takes the mean over all the classes that occur, instead of class 1 against class 0.
  bool macro = false;
};

/// The harmonic mean of precision and recall. It is 0 if class 1 has not occurred.
class F1 : public Confusion {
 public:
  explicit F1(F1Options options = {})
      : Confusion("F1", options.axis, options.macro ? Classes::any : Classes::binary),
        macro_(options.macro) {}
  std::unique_ptr<Metric> clone() const override { return std::make_unique<F1>(*this); }
  double get() const override;

 private:
  bool macro_;
};

/// The Matthews correlation coefficient, for any number of classes. It is 0 if the labels or the
/// predictions are all of one class.
class MCC : public Confusion {
 public:
  explicit MCC(ClassOptions options = {}) : Confusion("MCC", options.axis, Classes::any) {}
  std::unique_ptr<Metric> clone() const override { return std::make_unique<MCC>(*this); }
  double get() const override;
};

/// Pearson's correlation between all the labels and predictions. It is NaN if either is constant.
class Pearson : public Metric {
 public:
  Pearson() : Metric("Pearson", Better::higher) {}
  void update(const Tensor& labels, const Tensor& predictions) override;
  double get() const override;
  void reset() override { moments_ = {}; }
  std::unique_ptr<Metric> clone() const override { return std::make_unique<Pearson>(*this); }
  std::vector<double> totals() const override;
  void merge(std::span<const double> totals) override;

 private:
  /// Means, and sums of the products of distances from them.
  struct Moments {
    double count = 0;
    double label_mean = 0;
    double prediction_mean = 0;
    double label_spread = 0;
    double prediction_spread = 0;
    double joint_spread = 0;
  };

  Moments moments_;
};

}  // namespace glueball::metric
