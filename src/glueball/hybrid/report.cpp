#include "glueball/hybrid/report.h"

#include "glueball/base/fail.h"
#include "glueball/base/printable.h"
#include "glueball/base/text.h"
#include "glueball/engine/block_path.h"
#include "glueball/hybrid/graph.h"

namespace glueball {
namespace hybrid {
namespace {

constinit thread_local Report* current_report = nullptr;

std::string size_text(std::int64_t bytes) {
  if (bytes < 1 << 10) {
    return fmt::format("{} B", bytes);
  }
  const bool mega = bytes >= 1 << 20;
  return fmt::format("{:.1f} {}", static_cast<double>(bytes) / (mega ? 1 << 20 : 1 << 10),
                     mega ? "MiB" : "KiB");
}

std::string step_text(const Step& step) {
  std::string fused;
  for (const Node* node : step.fused) {
    fused += fmt::format("{}{}", fused.empty() ? "" : ", ", node->op->name);
  }
  if (step.kernel == nullptr) {
    return step.fused.size() == 1 ? fused : fmt::format("fused [{}]", fused);
  }
  return std::string(step.kernel->op->name) +
         (fused.empty() ? "" : fmt::format(" with epilogue [{}]", fused));
}

}  // namespace

std::string Plan::describe() const {
  std::int64_t results = 0;
  std::int64_t intermediates = 0;
  for (const Home& home : placement_.homes) {
    results += home.owner >= 0 ? home.bytes : 0;
  }
  for (const BufferInfo& buffer : graph_.buffers) {
    intermediates += buffer.producer >= 0 && !buffer.held ? buffer.definition->layout.bytes() : 0;
  }
  std::string text = fmt::format("{} in {}", count_text(graph_.nodes.size(), "operator"),
                                 count_text(steps_.size(), "step"));
  text += graph_.dead_nodes > 0 ? fmt::format(", and {} unused\n", graph_.dead_nodes) : "\n";
  for (std::size_t i = 0; i < steps_.size(); ++i) {
    const Step& step = steps_[i];
    const Use& result = step.writes.empty() ? step.kernel->outputs[0] : *step.writes.back();
    text += fmt::format("{:>5}  {} -> {}", i + 1, step_text(step), to_string(result.layout));
    text += step.feeds_next ? ", band by band into the next" : "";
    text += step.writes.size() > 1 ? fmt::format(" and {} more\n", step.writes.size() - 1) : "\n";
  }
  return text + fmt::format("  memory: {} of results; an arena of {} for {} of intermediates\n",
                            size_text(results), size_text(placement_.arena_bytes),
                            size_text(intermediates));
}

Report::Report(FunctionRef<std::string()> locate)
    : locate_(locate), installed_(current_report, this) {}

Report* Report::current() { return current_report; }

std::string Report::describe(const engine::Cut& cut) const {
  std::string text(cut.reason);
  if (!cut.op.empty()) {
    text += fmt::format(" ({})", cut.op);
  }
  if (const std::string path = engine::block_path(); !path.empty()) {
    text += " in " + path;
  }
  if (const std::string place = locate_ ? locate_() : std::string(); !place.empty()) {
    text += " at " + place;
  } else if (!locate_ && cut.where.file != nullptr) {
    text += fmt::format(" at {}:{}", cut.where.file, cut.where.line);
  }
  return printable(text);
}

void Report::add(const Plan& plan, const std::string& cause) {
  text_ += fmt::format("plan {}: {}  ran because {}\n", ++plans_, plan.describe(), cause);
}

std::string Report::text() const { return plans_ > 0 ? text_ : "no arithmetic was deferred\n"; }

}  // namespace hybrid

std::string explain(FunctionRef<void()> function, FunctionRef<std::string()> locate) {
  // In an enclosing region, the report is still about `function` alone.
  hybrid::Graph& graph = hybrid::Graph::current();
  graph.run({.reason = "explain was called"});
  bool ended = false;
  const auto locate_inside = [&] { return ended ? std::string() : locate(); };
  hybrid::Report report(locate ? locate_inside : FunctionRef<std::string()>());
  const hybrid::Region region;
  function();
  ended = true;
  graph.run({.reason = "the region ended"});
  return report.text();
}

}  // namespace glueball
