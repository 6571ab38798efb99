#include "reports/findings.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "model/wording.h"
#include "reports/example.h"
#include "reports/text.h"

namespace oomfuzz::reports {
namespace {

using model::counted;
using model::Kind;
using model::Run;
using model::Trial;

struct Headline {
  Kind kind;
  std::string_view cause;  // its beginning; the first that fits is taken
  const char* text;
};

constexpr auto headlines = std::to_array<Headline>({
    {Kind::misattribution, "wrong_culprit", "The tool blames the wrong holder for the memory."},
    {Kind::misattribution, "", "The tool names the wrong place for the OOM."},
    {Kind::silent_tool, "", "The tool gives no answer."},
    {Kind::tool_error, "", "The tool fails, or makes the program fail."},
    {Kind::observer_effect, "", "Attaching the tool changes what the program does."},
    {Kind::round_trip, "", "The tool's answer changes when its record is saved and loaded."},
    {Kind::wrong_state, "check", "Your own check fails after the recovery."},
    {Kind::wrong_state, "weights", "The recovery changes a model that nothing trains."},
    {Kind::wrong_state, "redrawn", "The retry is not an exact repetition of the work."},
    {Kind::wrong_state, "progress_kept",
     "The retry does not start from where the failed attempt did."},
    {Kind::wrong_state, "half_step_kept",
     "The restart depends on how far the failed step had come."},
    {Kind::wrong_state, "other_", "Training goes on with another batch size."},
    {Kind::wrong_state, "",
     "The program goes on with wrong gradients, weights or optimizer state."},
    {Kind::wrong_result, "later_call", "A later call, which had no OOM, returns something else."},
    {Kind::wrong_result, "checkpoint", "A file is left damaged, or with half a step in it."},
    {Kind::wrong_result, "search", "A search for a size that fits gives a wrong answer."},
    {Kind::wrong_result, "", "The recovery changes a result."},
    {Kind::secondary_error, "", "The recovery leads to another error."},
    {Kind::leak, "for_good", "The failed attempt's memory is never freed."},
    {Kind::leak, "", "The retry runs while the failed attempt still holds memory."},
    {Kind::stale_context, "", "A setting is left changed after the recovery."},
    {Kind::unrecognised_error, "", "The handler does not recognise every form of the error."},
    {Kind::swallowed, "", "The program reports success with its work undone."},
    {Kind::no_progress, "", "The program never gives up while memory is short."},
    {Kind::rank_divergence, "", "The ranks no longer agree after the recovery."},
    {Kind::hang, "", "The program stops responding after the OOM."},
    {Kind::crash, "", "The process crashes after the OOM."},
});

}  // namespace

std::string what_happened(const model::FindingKey& key) {
  const auto* found = std::ranges::find_if(headlines, [&](const Headline& each) {
    return each.kind == key.kind && key.cause.starts_with(each.cause);
  });
  return found != headlines.end() ? found->text : name_of(key.kind);
}

std::vector<std::string> where_it_happened(const Run& run, const model::Finding& finding) {
  if (finding.trials.empty() || finding.key.tool) return {};
  const auto& handler = run.evidence.trials.at(finding.trials.front()).handler;
  if (!handler || model::ends_thread(*handler) ||
      finding.key.handler.value_or(handler->id) != handler->id)
    return {};
  // The table of handlers names it by its start. A context manager's clause may be in another file.
  const std::string start = fmt::format("{}:{}", handler->file, handler->line);
  const bool is_apart = !handler->clause.starts_with(handler->file + ':');
  std::vector<std::string> lines{
      fmt::format("The handler is at {}{}.", model::without_folder(start),
                  is_apart ? ", and its code at " + model::without_folder(handler->clause) : "")};
  for (const model::Excerpt& excerpt : run.evidence.excerpts) {
    if (excerpt.clause == handler->clause)
      lines.insert(lines.end(), excerpt.lines.begin(), excerpt.lines.end());
  }
  return lines;
}

std::string render(const Run& run, const model::Finding& finding, std::string_view command) {
  std::string text = fmt::format(
      "{} {}: {}, {}\n", finding.known ? "Known" : "New", name_of(finding.severity),
      title_of(finding.key),
      finding.trials.empty() ? "with no fault" : counted(std::ssize(finding.trials), "trial"));
  const auto planned =
      std::count_if(finding.trials.begin(), finding.trials.end(),
                    [&](std::size_t place) { return run.evidence.trials.at(place).is_planned(); });
  if (planned < std::ssize(finding.trials))
    text.insert(text.size() - 1, fmt::format(" ({} planned)", planned));
  text += paragraph("  ", what_happened(finding.key));
  for (const std::string& line : where_it_happened(run, finding))
    text += "  " + one_line(line) + '\n';
  text += paragraph("  ", finding.message);
  if (!finding.beyond_baseline.empty()) {
    text += paragraph("  ", fmt::format("The baseline has this finding, but not for: {}.",
                                        fmt::join(finding.beyond_baseline, "; ")));
  }
  std::set<model::Activity> shown;
  for (const std::size_t index : finding.trials) {
    const Trial& trial = run.evidence.trials.at(index);
    // The message has the place of the OOM already.
    if (finding.key.handler && !trial.output) break;
    if (trial.truth && shown.insert(trial.truth->activity).second) text += example(run, trial);
    if (finding.key.kind != model::Kind::misattribution) break;
  }
  return text + "  " + replay_line(finding, command);
}

}  // namespace oomfuzz::reports
