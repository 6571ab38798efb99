#include "reports/scores.h"

#include <fmt/format.h>

namespace oomfuzz::reports {

using model::Grade;
using model::Phase;

void Score::add(const model::Attribution& said, Grade grade, const model::Truth& truth) {
  ++counts[truth.phase][grade];
  tool_errors += grade == Grade::tool_error ? 1 : 0;
  for (const auto& [name, value] : said.answer.fields) {
    if (!std::holds_alternative<std::monostate>(value)) fields.insert(name);
  }
  if (truth.micro_batch == 0 || (truth.phase != Phase::forward && truth.phase != Phase::backward))
    return;
  ++later_micro_batches;
  const auto number = said.answer.fields.find("micro_batch");
  if (number != said.answer.fields.end() && number->second == model::FieldValue(truth.micro_batch))
    ++told_apart;
}

std::string Score::micro_batches() const {
  if (!fields.contains("micro_batch")) return "absent";
  return later_micro_batches == 0 ? "not tried"
                                  : fmt::format("{} of {}", told_apart, later_micro_batches);
}

std::optional<std::string> Score::not_run() const {
  return counts.empty() ? std::optional(tool.unavailable.value_or("no fault fired")) : std::nullopt;
}

Scores scores_of(const std::vector<model::Run>& runs) {
  Scores scores;
  for (const model::Run& run : runs) {
    for (const model::Tool& tool : run.evidence.tools) {
      scores[tool.name].tool = tool;
      scores[tool.name].fields.insert(tool.fields.begin(), tool.fields.end());
    }
    for (const model::Trial& trial : run.evidence.trials) {
      const auto& said = trial.attribution;
      if (!is_graded(trial)) continue;
      Score& score = scores[*trial.key.tool];
      if (trial.culprit && trial.culprit->kind) {
        ++score.culprits[*trial.culprit->kind][run.grade_of(trial)];
      } else {
        score.add(*said, run.grade_of(trial), *trial.truth);
      }
    }
    for (const model::Finding& finding : run.judgement.findings) {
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

std::set<Phase> phases_of(const Scores& scores) {
  std::set<Phase> phases;
  for (const auto& [name, score] : scores) {
    for (const auto& entry : score.counts) phases.insert(entry.first);
  }
  return phases;
}

}  // namespace oomfuzz::reports
