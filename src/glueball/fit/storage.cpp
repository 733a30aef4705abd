#include "glueball/fit/storage.h"

#include <algorithm>
#include <filesystem>

#include "glueball/base/fail.h"
#include "glueball/fit/log.h"
#include "glueball/io/file_error.h"
#include "glueball/params/part.h"

namespace glueball::fitting {
namespace {

void make_folder(const std::filesystem::path& folder) {
  std::error_code code;
  if (!folder.empty()) {
    std::filesystem::create_directories(folder, code);
  }
  if (code) {
    io::fail_on(folder.string(), "make the folder", code.value());
  }
}

// A file that cannot be looked at counts, so that its load says why and no run starts over it.
bool may_exist(const std::string& path) {
  std::error_code code;
  return std::filesystem::exists(path, code) || code;
}

}  // namespace

Storage::Storage(const FitOptions& options, const nn::Block& model, Trainer& trainer,
                 data::DataLoader& batches, Record& record)
    : options_(options),
      params_(model.collect_params()),
      trainer_(trainer),
      record_(record),
      group_(trainer.options().group),
      kept_(options.keep) {
  kept_.model = kept_.model.value_or(params_);
  if (!kept_.resumables.emplace("fit", &record).second ||
      !kept_.resumables.emplace("loader", &batches).second) {
    fail<KeyError>("fit: it keeps 'fit' and 'loader' in the checkpoint itself; choose other names");
  }
}

bool Storage::open() {
  bool resumes = false;
  if (options_.checkpoints) {
    on_first_rank([&] {
      make_folder(*options_.checkpoints);
      resumes = may_exist(checkpoint_path());
    });
    resumes = group_.gather(resumes ? "yes" : "no")[0] == "yes";
  }
  if (resumes) {
    trainer_.load_checkpoint(checkpoint_path(), kept_);
  }
  if (options_.log) {
    open_log();
  }
  return resumes;
}

void Storage::open_log() {
  std::vector<std::string> epochs;
  for (std::int64_t i = 0; i < std::ssize(record_.epochs); ++i) {
    epochs.push_back(log_line("epoch", i + 1, record_.steps[i], record_.epochs[i]));
  }
  on_first_rank([&] {
    make_folder(std::filesystem::path(*options_.log).parent_path());
    record_.log_lines = rewind_log(*options_.log, record_.log_lines, epochs);
  });
  record_.log_lines = std::stoll(group_.gather(std::to_string(record_.log_lines))[0]);
}

void Storage::save_checkpoint() const {
  if (options_.checkpoints) {
    // A log that this call does not write falls behind, so a later one must not trust it.
    record_.log_lines = options_.log ? record_.log_lines : 0;
    trainer_.save_checkpoint(checkpoint_path(), kept_);
  }
}

void Storage::save_best() const {
  if (options_.checkpoints) {
    on_first_rank([&] { initialized_part(params_).save(best_path()); });
  }
}

ParameterStore Storage::load_best() const {
  const ParameterStore copy = initialized_part(params_).clone();
  // A layer may have had its first run after the best epoch.
  std::vector<std::string> missing;
  on_first_rank([&] { missing = copy.load(best_path(), {.allow_missing = true}).missing; });
  const ParameterStore best = part_of(copy, [&](const NamedParameter& item) {
    return group_.gather(std::ranges::count(missing, item.name) > 0 ? "no" : "yes")[0] == "yes";
  });
  for (const auto& [name, parameter] : best.slots()) {
    parameter.set_data(group_.broadcast(parameter.stored()));
  }
  return best;
}

void Storage::log(std::string_view event, std::int64_t epoch, const Figures& figures) {
  if (options_.log) {
    on_first_rank(
        [&] { append_to_log(*options_.log, log_line(event, epoch, trainer_.steps(), figures)); });
    ++record_.log_lines;
  }
}

void Storage::on_first_rank(FunctionRef<void()> action) const {
  group_.together("fit", [&] {
    if (group_.rank() == 0) {
      action();
    }
  });
}

}  // namespace glueball::fitting
