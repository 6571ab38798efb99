#include "oracles/oracles.h"

#include <algorithm>
#include <array>
#include <set>

#include "oracles/attribution.h"
#include "oracles/survival.h"
#include "oracles/verdict.h"

namespace oomfuzz::oracles {
namespace {

struct Oracle {
  std::vector<model::Finding> (*judge)(const model::Run&);
  std::vector<model::TrialKey> (*ask)(const model::Run&);  // may be null
};

constexpr std::array all{Oracle{judge_survival, ask_for_survival}, Oracle{judge_attribution}};

}  // namespace

std::vector<model::TrialKey> further_trials(const model::Run& run) {
  std::set<model::TrialKey> wanted;
  for (const Oracle& oracle : all) {
    if (oracle.ask == nullptr) continue;
    for (const model::TrialKey& key : oracle.ask(run)) wanted.insert(key);
  }
  for (const model::Trial& trial : run.trials) wanted.erase(trial.key);
  return {wanted.begin(), wanted.end()};
}

void judge(model::Run& run) {
  for (model::Trial& trial : run.trials) {
    if (!trial.attribution) continue;
    model::Attribution& attribution = *trial.attribution;
    attribution.verdict = attribution.failure ? model::Verdict::tool_error
                                              : compare(attribution.answer, trial, run).verdict;
  }
  run.findings.clear();
  for (const Oracle& oracle : all) {
    for (model::Finding& finding : oracle.judge(run)) run.findings.push_back(std::move(finding));
  }
  std::stable_sort(run.findings.begin(), run.findings.end(), [](const auto& a, const auto& b) {
    return std::pair(a.severity, b.trials.size()) < std::pair(b.severity, a.trials.size());
  });
}

}  // namespace oomfuzz::oracles
