#include "glueball/fit/record.h"

#include <fmt/format.h>

#include "glueball/base/fail.h"
#include "glueball/base/number_text.h"
#include "glueball/io/json.h"

namespace glueball::fitting {
namespace {

using io::Json;

// As a string, since JSON's numbers have no NaN or infinity.
Json from_real(double value) { return fmt::format("{}", value); }

double to_real(const Json& json) {
  const std::optional<double> value = number_from<double>(json.string());
  if (!value) {
    fail<FormatError>("{} is not a number", json.excerpt());
  }
  return *value;
}

std::int64_t to_count(const Json& json) {
  // Counting on from it must not overflow.
  if (json.integer() < 0 || json.integer() > std::int64_t{1} << 62) {
    fail<FormatError>("{} is not a count", json.integer());
  }
  return json.integer();
}

Json from_figures(const Figures& figures) {
  Json::Object members;
  for (const auto& [name, value] : figures) {
    members.push_back({name, from_real(value)});
  }
  return members;
}

Figures to_figures(const Json& json) {
  Figures figures;
  for (const auto& [name, value] : json.object()) {
    figures.set(name, to_real(value));
  }
  return figures;
}

Json from_totals(const Tally::Totals& totals) {
  Json::Array rows;
  for (const std::vector<double>& numbers : totals) {
    Json::Array row;
    std::ranges::transform(numbers, std::back_inserter(row), from_real);
    rows.emplace_back(std::move(row));
  }
  return rows;
}

Tally::Totals to_totals(const Json& json) {
  Tally::Totals totals;
  for (const Json& row : json.array()) {
    std::ranges::transform(row.array(), std::back_inserter(totals.emplace_back()), to_real);
  }
  return totals;
}

Purpose to_purpose(const Json& state) {
  Purpose purpose = {.monitor = state.at("monitor").string(),
                     .maximize = state.at("maximize").boolean()};
  for (const Json& name : state.at("figures").array()) {
    purpose.figures.push_back(name.string());
  }
  return purpose;
}

}  // namespace

std::string Purpose::goal() const {
  return fmt::format("the {} {}", maximize ? "highest" : "lowest", monitor);
}

std::string to_string(const Purpose& purpose) {
  return fmt::format("the figures [{}] and aims for {}", fmt::join(purpose.figures, ", "),
                     purpose.goal());
}

std::string Record::save_state() const {
  Json::Array finished;
  for (std::size_t i = 0; i < epochs.size(); ++i) {
    finished.emplace_back(Json::Object{{"step", steps[i]}, {"figures", from_figures(epochs[i])}});
  }
  const Json state = Json::Object{{"figures", Json::array_of(purpose.figures)},
                                  {"monitor", purpose.monitor},
                                  {"maximize", purpose.maximize},
                                  {"epochs", std::move(finished)},
                                  {"batches", batches},
                                  {"totals", from_totals(tally.totals())},
                                  {"learning_rate", from_real(learning_rate)},
                                  {"validating", validating},
                                  {"log_lines", log_lines}};
  return state.dump();
}

std::function<void()> Record::prepare_restore(std::string_view state) {
  const Json json = Json::parse(state);
  if (const Purpose saved = to_purpose(json); saved != purpose) {
    fail("fit: the checkpoint's run has {}, but this one has {}; to start anew, use another folder",
         to_string(saved), to_string(purpose));
  }
  const auto next = std::make_shared<Record>(tally.holding(to_totals(json.at("totals"))));
  next->purpose = purpose;
  for (const Json& epoch : json.at("epochs").array()) {
    next->steps.push_back(to_count(epoch.at("step")));
    next->epochs.push_back(to_figures(epoch.at("figures")));
  }
  next->batches = to_count(json.at("batches"));
  next->learning_rate = to_real(json.at("learning_rate"));
  next->validating = json.at("validating").boolean();
  next->log_lines = to_count(json.at("log_lines"));
  return [this, next] { *this = std::move(*next); };
}

std::string encode(const Figures& figures) { return from_figures(figures).dump(); }

Figures decode_figures(std::string_view text) { return to_figures(Json::parse(text)); }

}  // namespace glueball::fitting
