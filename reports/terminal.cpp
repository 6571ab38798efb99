#include "reports/terminal.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include <map>
#include <set>

#include "model/wording.h"
#include "reports/dry_run.h"
#include "reports/example.h"
#include "reports/findings.h"
#include "reports/handlers.h"
#include "reports/scores.h"
#include "reports/text.h"

namespace oomfuzz::reports {
namespace {

using model::counted;
using model::Grade;
using model::name_of;
using model::Run;
using model::Trial;

std::string device_of(const Run& run) {
  if (run.evidence.device != model::Device::vgpu) return name_of(run.evidence.device);
  constexpr std::array caveats{"", "; only small and integer values are computed",
                               "; no values are computed"};
  return fmt::format("vgpu (a virtual {}{})", run.evidence.gpu.value_or("GPU"),
                     caveats.at(static_cast<std::size_t>(run.evidence.values)));
}

std::string mebibytes(std::int64_t bytes) {
  return fmt::format("{:g} MiB", static_cast<double>(bytes) / (1 << 20));
}

// What sets this run apart from one fault at a time on a whole card.
Row conditions(const Run& run) {
  const model::Limits& limits = run.spec.device.limits;
  Row parts;
  if (run.spec.fault != model::Fault::once && run.spec.fault != model::Fault::none)
    parts.push_back("a " + name_of(run.spec.fault) + " fault");
  if (run.evidence.allocator && run.evidence.allocator != model::AllocatorMode::native)
    parts.push_back(name_of(*run.evidence.allocator));
  if (limits.capacity) parts.push_back("a capacity of " + mebibytes(*limits.capacity));
  if (limits.context) parts.push_back("a context of " + mebibytes(*limits.context));
  if (limits.reserve > 0) parts.push_back(mebibytes(limits.reserve) + " hidden");
  if (limits.neighbour.bytes > 0) {
    parts.push_back(fmt::format("a neighbour that takes {} at step {}",
                                mebibytes(limits.neighbour.bytes), limits.neighbour.step));
  }
  return parts;
}

std::string tally(const auto& columns, const auto& counts_by_row) {
  std::vector<Row> rows{{""}};
  rows[0].insert(rows[0].end(), columns.begin(), columns.end());
  for (const auto& [name, counts] : counts_by_row) {
    rows.push_back({name_of(name)});
    for (const int count : counts) rows.back().push_back(std::to_string(count));
  }
  return table("  ", rows);
}

std::string tool_heading(const model::Tool& tool) {
  std::string heading = "\nTool " + one_line(tool.name + (tool.version ? " " + *tool.version : ""));
  if (tool.unavailable) return heading + " was not run: " + one_line(*tool.unavailable) + '\n';
  if (!tool.fields.empty()) {
    heading += fmt::format(", which reports {}", fmt::join(tool.fields, ", "));
    if (std::count(tool.fields.begin(), tool.fields.end(), "micro_batch") == 0) {
      heading += " (it cannot say which micro-batch failed)";
    }
  }
  return heading + '\n';
}

std::string tool_section(const Run& run, const model::Tool& tool) {
  constexpr auto grades = names(Grade{});
  std::map<model::Phase, std::array<int, grades.size()>> counts;
  std::map<Grade, const Trial*> passing;
  for (const Trial& trial : run.evidence.trials) {
    if (trial.key.tool != tool.name || !is_graded(trial)) continue;
    const Grade grade = run.grade_of(trial);
    ++counts[trial.truth->phase].at(static_cast<std::size_t>(grade));
    if (grade == Grade::exact || grade == Grade::near) passing.emplace(grade, &trial);
  }
  if (counts.empty()) return tool.unavailable ? tool_heading(tool) : "";

  std::string text = tool_heading(tool) + tally(grades, counts);
  if (!passing.empty()) text += "  For example:\n";
  for (const auto& [grade, trial] : passing) text += example(run, *trial);
  return text;
}

// Without a tool or a finding, nothing else would show where a fault landed or what came of it.
std::string outcome_examples(const Run& run) {
  std::map<model::Outcome, const Trial*> first;
  for (const Trial& trial : run.evidence.trials) {
    if (!trial.fired || !trial.is_planned() || !trial.outcome) continue;
    const bool is_finding =
        trial.outcome == model::Outcome::crashed || trial.outcome == model::Outcome::hung;
    if (trial.outcome == model::Outcome::other_error ? !trial.handler
                                                     : !trial.key.tool && !is_finding) {
      first.emplace(*trial.outcome, &trial);
    }
  }
  std::string text;
  for (const auto& [outcome, trial] : first) {
    text += fmt::format("\n  {}, for example:\n{}", name_of(outcome), example(run, *trial));
  }
  return text;
}

// A handler that knows only some wordings of the error shows here.
std::string outcomes_by_shape(const Run& run) {
  constexpr auto outcomes = names(model::Outcome{});
  std::map<model::ErrorShape, std::array<int, outcomes.size()>> counts;
  for (const Trial& trial : run.evidence.trials) {
    if (trial.fired && trial.is_planned() && trial.outcome)
      ++counts[trial.key.error_shape].at(static_cast<std::size_t>(*trial.outcome));
  }
  return counts.size() > 1 ? "\n" + tally(outcomes, counts) : "";
}

// A point is handled if the program went on after each of its trials.
std::string unhandled(const Run& run, std::size_t tried) {
  std::set<std::int64_t> points;
  std::set<std::string_view> endings;
  std::set<model::ErrorShape> shapes;
  for (const Trial& trial : run.evidence.trials) {
    shapes.insert(trial.key.error_shape);
    if (!trial.fired || !trial.is_planned() || trial.went_on()) continue;
    points.insert(trial.key.nth.value_or(0));
    endings.insert(trial.outcome != model::Outcome::raised ? "the program dies or hangs"
                   : trial.handler                         ? "a handler gives up"
                                                           : "the OOM propagates");
  }
  return fmt::format(
      "{} of {} points are not handled{}{}{}", points.size(), tried,
      shapes.size() > 1 && !points.empty() ? " for one or more forms of the error" : "",
      points.empty() ? "" : ": ", fmt::join(endings, "; "));
}

}  // namespace

std::vector<Row> summary(const Run& run) {
  std::set<std::int64_t> tried;
  bool is_handled = false;
  std::map<model::Outcome, int> outcomes;
  int planned = 0;
  int further = 0;
  for (const Trial& trial : run.evidence.trials) {
    if (trial.fired) ++(trial.is_planned() ? planned : further);
    if (!trial.fired || !trial.is_planned()) continue;
    tried.insert(trial.key.nth.value_or(0));
    is_handled |= trial.handler || trial.went_on();
    if (trial.outcome) ++outcomes[*trial.outcome];
  }
  std::vector<Row> rows{
      {"Program",
       run.spec.program.scenario ? "scenario " + *run.spec.program.scenario : run.spec.title},
      {"Device", device_of(run) + ", PyTorch " + run.evidence.torch},
      {"Census", counted(std::ssize(run.evidence.points), run.spec.fault == model::Fault::driver
                                                              ? "runtime or driver allocation"
                                                              : "allocation") +
                     " over " + counted(run.evidence.steps, "optimizer step")}};
  if (const Row parts = conditions(run); !parts.empty()) {
    rows.insert(rows.end() - 1, {"With", fmt::to_string(fmt::join(parts, ", "))});
  }
  if (run.spec.rank) {
    rows.insert(rows.end() - 1, {"Ranks", fmt::format("{}, with the fault on rank {}",
                                                      run.spec.ranks, *run.spec.rank)});
  }
  if (run.spec.shard)
    rows.push_back(
        {"Shard", fmt::format("{} of {}", run.spec.shard->index, run.spec.shard->count)});
  if (run.spec.dry_run) {
    rows.push_back({"Points", fmt::format("would try {} of {} selected (--dry-run)",
                                          run.plan.points.size(), run.plan.selected)});
  } else if (run.spec.fault == model::Fault::none) {
    rows.push_back({"Points", tried.empty() ? "none failed, and no OOM arose by itself"
                                            : "none failed, but an OOM arose by itself"});
  } else {
    const bool thinned = !run.spec.shard && std::ssize(run.plan.points) < run.plan.selected;
    rows.push_back({"Points", fmt::format("tried {} of {} selected{}", tried.size(),
                                          run.plan.selected, thinned ? " (--all tries all)" : "")});
  }
  if (!run.plan.folded.empty()) {
    constexpr std::ptrdiff_t most = 4;
    const std::ptrdiff_t left_out = std::max<std::ptrdiff_t>(std::ssize(run.plan.folded) - most, 0);
    rows.push_back(
        {"Repeats",
         fmt::format("only the first and last of {}{}",
                     fmt::join(run.plan.folded.begin(), run.plan.folded.end() - left_out, ", "),
                     left_out > 0 ? fmt::format(" and {} more", left_out) : "")});
  }
  if (further > 0 && run.spec.injects()) {
    rows.push_back(
        {"Trials", fmt::format("{} planned, and {} more to follow them up", planned, further)});
  }
  Row counts;
  for (const auto& [outcome, count] : outcomes) {
    counts.push_back(fmt::format("{} {}", count, name_of(outcome)));
  }
  if (!counts.empty()) rows.push_back({"Outcomes", fmt::to_string(fmt::join(counts, ", "))});
  if (!tried.empty() && run.spec.fault != model::Fault::hog &&
      (is_handled || run.evidence.tools.empty())) {
    rows.push_back({"Handlers", unhandled(run, tried.size())});
  }
  return rows;
}

std::string render(const Run& run, std::string_view command, bool board_follows) {
  if (run.evidence.torch.empty())
    return printable(run.spec.program.scenario.value_or(run.spec.title) +
                     " was not run: " + run.judgement.problem.value_or("") + '\n');
  std::string text = table("", summary(run));
  if (run.spec.dry_run) text += planned_points(run);
  text += render_handlers(run) + outcomes_by_shape(run);
  if (!board_follows) {
    const bool has_news = std::ranges::any_of(run.judgement.findings, [](auto& it) {
      return it.key.handler && it.severity == model::Severity::error;
    });
    if (!has_news) text += outcome_examples(run);
    for (const model::Tool& tool : run.evidence.tools) text += tool_section(run, tool);
  }
  for (const model::Finding& finding : run.judgement.findings) {
    const bool on_board = board_follows && finding.key.tool &&
                          (finding.known || finding.severity == model::Severity::note);
    if (!on_board) text += '\n' + render(run, finding, command);
  }
  for (const model::KnownFinding& known : run.judgement.gone) {
    text += '\n' + gone_text(known) + '\n';
  }
  if (!run.judgement.notes.empty()) text += '\n';
  for (const std::string& note : run.judgement.notes) text += paragraph("Note: ", note);
  if (run.judgement.problem) text += '\n' + *run.judgement.problem + '\n';
  return printable(text);
}

}  // namespace oomfuzz::reports
