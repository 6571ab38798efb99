#include "oracles/oracles.h"

#include <algorithm>
#include <array>

#include "oracles/attribution.h"
#include "oracles/diagnosis.h"
#include "oracles/ranks.h"
#include "oracles/recovery/recovery.h"
#include "oracles/side_effects.h"
#include "oracles/survival.h"
#include "oracles/verdict.h"

namespace oomfuzz::oracles {
namespace {

constexpr std::array all{
    judge_survival, judge_attribution, judge_round_trips, judge_observer_effect, judge_checks,
    judge_state,    judge_leaks,       judge_context,     judge_endings,         judge_ranks};

Inquiry inquire(const model::Run& run) {
  Inquiry inquiry(run);
  for (const auto oracle : all) oracle(inquiry);
  return inquiry;
}

}  // namespace

Requests further_runs(const model::Run& run) { return inquire(run).requests(); }

void judge(model::Run& run) {
  for (model::Trial& trial : run.trials) {
    if (!trial.attribution) continue;
    model::Attribution& attribution = *trial.attribution;
    attribution.verdict = attribution.failure ? model::Verdict::tool_error
                                              : compare(attribution.answer, trial, run).verdict;
    if (const auto diagnosis = diagnose(trial, run)) attribution.diagnosis = diagnosis->cause;
  }
  for (model::Reading& reading : run.readings) {
    const model::Trial as_trial{.key = {reading.nth},
                                .truth = run.points.at(reading.nth - 1).truth};
    reading.verdict = compare(reading.answer, as_trial, run).verdict;
  }
  const Inquiry inquiry = inquire(run);
  run.findings = inquiry.findings();
  run.unjudged = inquiry.unjudged();
  run.notes.insert(run.notes.end(), inquiry.notes().begin(), inquiry.notes().end());
  std::stable_sort(run.findings.begin(), run.findings.end(), [](const auto& a, const auto& b) {
    return std::pair(a.severity, b.trials.size()) < std::pair(b.severity, a.trials.size());
  });
}

}  // namespace oomfuzz::oracles
