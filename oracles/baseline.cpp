#include "oracles/baseline.h"

#include <algorithm>
#include <set>

namespace oomfuzz::oracles {
namespace {

using model::Device;
using model::KnownFinding;
using model::Run;

bool is_about(const KnownFinding& known, const Run& run) {
  return known.scenario == run.scenario && known.device == run.device;
}

bool covers(const KnownFinding& known, const Run& run) {
  return known.scenario == run.scenario &&
         (known.device == run.device ||
          (known.device == Device::vgpu && run.device == Device::cuda));
}

// The points at which `key` would have shown if it were still there.
std::set<model::Target> tried_for(const model::FindingKey& key, const Run& run) {
  std::set<model::Target> tried;
  for (const model::Trial& trial : run.trials) {
    if (!trial.fired || !trial.target || !trial.truth) continue;
    if ((!key.tool || key.tool == trial.key.tool) &&
        (!key.phase || key.phase == trial.truth->phase)) {
      tried.insert(*trial.target);
    }
  }
  return tried;
}

std::set<model::Target> census_of(const Run& run) {
  std::set<model::Target> census;
  for (const model::Point& point : run.points) census.insert(point.target);
  return census;
}

bool any_among(const std::vector<model::Target>& points, const std::set<model::Target>& others) {
  return std::any_of(points.begin(), points.end(),
                     [&](const model::Target& point) { return others.contains(point); });
}

bool has_gone(const KnownFinding& known, const Run& run) {
  const bool shows = std::any_of(run.findings.begin(), run.findings.end(),
                                 [&](const auto& finding) { return finding.key == known.key; });
  if (shows || !is_about(known, run)) return false;
  const auto tried = tried_for(known.key, run);
  if (any_among(known.points, tried)) return true;
  // The program has changed where the finding was, and a whole sweep does not find it elsewhere.
  return !run.narrowed && run.complete && !tried.empty() &&
         !any_among(known.points, census_of(run));
}

}  // namespace

void apply_baseline(const model::Baseline& baseline, Run& run) {
  for (model::Finding& finding : run.findings) {
    finding.known = std::any_of(baseline.begin(), baseline.end(), [&](const KnownFinding& known) {
      return covers(known, run) && known.key == finding.key;
    });
  }
  run.gone.clear();
  std::copy_if(baseline.begin(), baseline.end(), std::back_inserter(run.gone),
               [&](const KnownFinding& known) { return has_gone(known, run); });
}

model::Baseline updated_baseline(model::Baseline baseline, const Run& run) {
  std::erase_if(baseline, [&](const KnownFinding& known) { return has_gone(known, run); });
  const auto census = census_of(run);
  for (const model::Finding& finding : run.findings) {
    auto known = std::find_if(baseline.begin(), baseline.end(), [&](const KnownFinding& entry) {
      return is_about(entry, run) && entry.key == finding.key;
    });
    if (known == baseline.end()) {
      known = baseline.insert(known, {run.scenario, run.device, finding.key, finding.severity});
    }
    const auto tried = tried_for(finding.key, run);
    std::erase_if(known->points, [&](const model::Target& point) {
      return tried.contains(point) || (!run.narrowed && !census.contains(point));
    });
    std::set<model::Target> shown;
    for (const std::size_t index : finding.trials) {
      if (const auto& target = run.trials[index].target) shown.insert(*target);
    }
    known->points.insert(known->points.end(), shown.begin(), shown.end());
  }
  return baseline;
}

}  // namespace oomfuzz::oracles
