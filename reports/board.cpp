#include "reports/board.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "harness/model/wording.h"
#include "reports/example.h"
#include "reports/text.h"

namespace oomfuzz::reports {
namespace {

using model::Phase;
using model::Verdict;

struct Cause {
  const model::Finding* example = nullptr;
  std::set<Phase> phases;
  std::int64_t trials = 0;
};

struct Score {
  model::Tool tool;
  std::map<Phase, std::map<Verdict, int>> counts;
  std::set<std::string> fields;  // claimed or seen
  int later_micro_batches = 0;
  int told_apart = 0;
  int tool_errors = 0;
  std::map<std::tuple<model::Severity, model::Kind, std::string>, Cause> causes;

  void add(const model::Attribution& said, const model::Truth& truth) {
    ++counts[truth.phase][said.verdict];
    tool_errors += said.verdict == Verdict::tool_error ? 1 : 0;
    for (const auto& [name, value] : said.answer.fields) {
      if (!std::holds_alternative<std::monostate>(value)) fields.insert(name);
    }
    if (truth.micro_batch == 0 || (truth.phase != Phase::forward && truth.phase != Phase::backward))
      return;
    ++later_micro_batches;
    const auto number = said.answer.fields.find("micro_batch");
    if (number != said.answer.fields.end() &&
        number->second == model::FieldValue(truth.micro_batch))
      ++told_apart;
  }

  [[nodiscard]] std::string micro_batches() const {
    if (!fields.contains("micro_batch")) return "absent";
    return later_micro_batches == 0 ? "not tried"
                                    : fmt::format("{} of {}", told_apart, later_micro_batches);
  }
};

std::map<std::string, Score> scores_of(const std::vector<model::Run>& runs) {
  std::map<std::string, Score> scores;
  for (const model::Run& run : runs) {
    for (const model::Tool& tool : run.tools) {
      scores[tool.name].tool = tool;
      scores[tool.name].fields.insert(tool.fields.begin(), tool.fields.end());
    }
    for (const model::Trial& trial : run.trials) {
      const auto& said = trial.attribution;
      // It is not asked if the process dies first.
      if (trial.key.tool && trial.truth && said && (said->asked || said->failure))
        scores[*trial.key.tool].add(*said, *trial.truth);
    }
    for (const model::Finding& finding : run.findings) {
      if (!finding.key.tool) continue;
      Cause& cause =
          scores[*finding.key.tool].causes[{finding.severity, finding.key.kind, finding.key.cause}];
      if (cause.example == nullptr) cause.example = &finding;
      if (finding.key.phase) cause.phases.insert(*finding.key.phase);
      cause.trials += std::ssize(finding.trials);
    }
  }
  return scores;
}

std::string causes_of(const Score& score, std::string_view command) {
  std::string text;
  for (const auto& [key, cause] : score.causes) {
    const auto& [severity, kind, name] = key;
    Row phases;
    for (const Phase phase : cause.phases) phases.push_back(name_of(phase));
    text += fmt::format("  {}: {} ({}){}{}{}\n", name_of(severity), name_of(kind), name,
                        phases.empty() ? "" : " in ", fmt::join(phases, ", "),
                        cause.trials > 0 ? ", " + model::counted(cause.trials, "trial") : "");
    text += paragraph("    ", cause.example->message);
    if (severity == model::Severity::error) text += "    " + replay_line(*cause.example, command);
  }
  return text.empty() ? "" : "Tool " + score.tool.name + "\n" + text + "\n";
}

std::string board_of(const std::map<std::string, Score>& scores) {
  std::set<Phase> phases;
  bool any_error = false;
  for (const auto& [name, score] : scores) {
    for (const auto& entry : score.counts) phases.insert(entry.first);
    any_error |= score.tool_errors > 0;
  }
  std::vector<Row> rows{{"tool", "version"}};
  for (const Phase phase : phases) rows[0].push_back(name_of(phase));
  if (any_error) rows[0].emplace_back("tool_error");
  rows[0].insert(rows[0].end(), {"micro-batch", "reports"});
  std::string not_run;
  for (auto [name, score] : scores) {
    if (score.counts.empty()) {
      not_run += paragraph(
          "  ", name + " was not run: " + score.tool.unavailable.value_or("no fault fired"));
      continue;
    }
    Row& row = rows.emplace_back(Row{name, score.tool.version.value_or("")});
    for (const Phase phase : phases) {
      auto& counts = score.counts[phase];
      row.push_back(fmt::format("{}/{}/{}/{}", counts[Verdict::exact], counts[Verdict::near],
                                counts[Verdict::wrong], counts[Verdict::silent]));
    }
    if (any_error) row.push_back(std::to_string(score.tool_errors));
    row.insert(row.end(), {score.micro_batches(), fmt::to_string(fmt::join(score.fields, ", "))});
  }
  return (rows.size() > 1 ? table("  ", rows) : "") + not_run;
}

}  // namespace

std::string render_board(const std::vector<model::Run>& runs, std::string_view command) {
  const auto scores = scores_of(runs);
  if (scores.empty()) return "";
  std::string text;
  for (const auto& entry : scores) text += causes_of(entry.second, command);
  std::set<std::string> devices;
  for (const model::Run& run : runs) devices.insert(name_of(run.device));
  return printable(fmt::format("{}Scoreboard on {}: trials that were exact/near/wrong/silent\n{}\n",
                               text, fmt::join(devices, " and "), board_of(scores)));
}

}  // namespace oomfuzz::reports
