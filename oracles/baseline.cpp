#include "oracles/baseline.h"

#include <algorithm>
#include <set>

namespace oomfuzz::oracles {
namespace {

using model::Device;
using model::KnownFinding;
using model::Run;

// A sample tells as well as all of them whether a finding has gone, and keeps the file small.
constexpr std::size_t most_points = 32;

bool is_whole(const Run& run) { return !run.narrowed && !run.shard; }

bool is_fixed(const KnownFinding& known, const Run& run) {
  return std::any_of(run.tools.begin(), run.tools.end(), [&](const model::Tool& tool) {
    return tool.name == known.key.tool &&
           std::count(tool.fixed.begin(), tool.fixed.end(), name_of(known.key.kind)) > 0;
  });
}

bool is_about(const KnownFinding& known, const Run& run) {
  return known.scenario == run.scenario && known.device == run.device && known.fault == run.fault &&
         known.rank == run.rank && (!run.scenario || known.script == run.script);
}

bool covers(const KnownFinding& known, const Run& run) {
  // A crash or a hang has nothing else to tell it from another program's.
  const bool is_anonymous = !known.key.handler && !known.key.tool && !run.scenario;
  return known.scenario == run.scenario && (!is_anonymous || known.script == run.script) &&
         (known.device == run.device ||
          (known.device == Device::vgpu && run.device == Device::cuda));
}

// The points at which it would have shown if it were still there.
std::set<model::Target> tried_for(const KnownFinding& known, const Run& run) {
  const model::FindingKey& key = known.key;
  std::set<model::Target> tried;
  for (const model::Trial& trial : run.trials) {
    if (!trial.fired || !trial.target || !trial.truth || trial.key.error_shape != known.error_shape)
      continue;
    // A reference is not judged itself, and a record is saved in only some trials.
    if (trial.round > 0 && !(run.thinned && is_whole(run))) continue;
    if (key.kind == model::Kind::round_trip && !(trial.attribution && trial.attribution->reloaded))
      continue;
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
  if (shows || !is_about(known, run) || is_fixed(known, run)) return false;
  // It takes another shape, which the handler does know, to show that one is missed.
  if (known.key.kind == model::Kind::unrecognised_error &&
      std::all_of(run.trials.begin(), run.trials.end(),
                  [&](const auto& trial) { return trial.key.error_shape == known.error_shape; })) {
    return false;
  }
  if (known.key.kind == model::Kind::observer_effect) {
    // A finished report has no controls, but remembers what they showed.
    return std::count(run.gone.begin(), run.gone.end(), known) > 0 ||
           std::any_of(run.controls.begin(), run.controls.end(),
                       [&](const model::Control& control) {
                         return !run.dry_run && control.key.tool == known.key.tool &&
                                known.script == run.script && is_whole(run);
                       });
  }
  const auto tried = tried_for(known, run);
  if (any_among(known.points, tried)) return true;
  // The program has changed where the finding was, and a whole sweep does not find it elsewhere.
  return known.script == run.script && is_whole(run) && run.complete && !tried.empty() &&
         !any_among(known.points, census_of(run));
}

}  // namespace

void apply_baseline(const model::Baseline& baseline, Run& run) {
  for (model::Finding& finding : run.findings) {
    finding.known = std::any_of(baseline.begin(), baseline.end(), [&](const KnownFinding& known) {
      return covers(known, run) && !is_fixed(known, run) && known.key == finding.key &&
             known.severity <= finding.severity;
    });
  }
  model::Baseline gone;
  std::copy_if(baseline.begin(), baseline.end(), std::back_inserter(gone),
               [&](const KnownFinding& known) { return has_gone(known, run); });
  run.gone = std::move(gone);
}

model::Baseline updated_baseline(model::Baseline baseline, const Run& run) {
  std::erase_if(baseline, [&](const KnownFinding& known) { return has_gone(known, run); });
  const auto census = census_of(run);
  for (const model::Finding& finding : run.findings) {
    const model::ErrorShape shape = finding.trials.empty()
                                        ? model::ErrorShape::cuda
                                        : run.trials[finding.trials.front()].key.error_shape;
    auto known = std::find_if(baseline.begin(), baseline.end(), [&](const KnownFinding& entry) {
      return is_about(entry, run) && entry.script == run.script && entry.key == finding.key &&
             entry.error_shape == shape;
    });
    if (known == baseline.end()) {
      known = baseline.insert(known, {run.scenario,
                                      run.script,
                                      run.device,
                                      finding.key,
                                      finding.severity,
                                      run.fault,
                                      shape,
                                      {},
                                      run.rank});
    }
    known->severity = finding.severity;
    const auto tried = tried_for(*known, run);
    std::erase_if(known->points, [&](const model::Target& point) {
      return tried.contains(point) || (is_whole(run) && !census.contains(point));
    });
    std::set<model::Target> shown;
    for (const std::size_t index : finding.trials) {
      const model::Trial& trial = run.trials[index];
      if (trial.target && trial.key.error_shape == shape) shown.insert(*trial.target);
    }
    shown.insert(known->points.begin(), known->points.end());
    known->points.clear();
    // The first of each site, which a default sweep tries too.
    std::unique_copy(shown.begin(), shown.end(), std::back_inserter(known->points),
                     [](const auto& a, const auto& b) { return a.site == b.site; });
    known->points.resize(std::min(known->points.size(), most_points));
  }
  return baseline;
}

}  // namespace oomfuzz::oracles
