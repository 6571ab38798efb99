#include "oracles/baseline.h"

#include <algorithm>
#include <set>

#include "oracles/deaths.h"
#include "oracles/replay.h"

namespace oomfuzz::oracles {
namespace {

using model::Device;
using model::KnownFinding;
using model::Run;

// A sample tells as well as all of them whether a finding has gone, and keeps the file small.
constexpr std::size_t most_points = 32;

bool ran_its_default_plan(const Run& run) {
  return !run.spec.narrowed && !run.spec.shard && !run.evidence.out_of_time;
}

bool is_whole(const Run& run) { return ran_its_default_plan(run) && run.plan.left_out == 0; }

bool tried_every_shape(const Run& run) {
  std::set<model::ErrorShape> shapes;
  for (const model::Trial& trial : run.evidence.trials) shapes.insert(trial.key.error_shape);
  return shapes.size() == names(model::ErrorShape{}).size();
}

bool is_fixed(const KnownFinding& known, const Run& run) {
  return std::any_of(
      run.evidence.tools.begin(), run.evidence.tools.end(), [&](const model::Tool& tool) {
        return tool.name == known.key.tool &&
               std::count(tool.fixed.begin(), tool.fixed.end(), name_of(known.key.kind)) > 0;
      });
}

bool is_about(const KnownFinding& known, const Run& run) {
  const model::Program& program = run.spec.program;
  const bool is_one_of_several = program.scenario || program.process || program.test;
  return known.scenario == run.spec.program.scenario && known.device == run.evidence.device &&
         (known.fault == run.spec.fault || run.spec.adds_faults) && known.rank == run.spec.rank &&
         (!is_one_of_several || known.script == run.spec.script);
}

bool covers(const KnownFinding& known, const Run& run) {
  // A crash or a hang has nothing else to tell it from another program's.
  const bool is_anonymous = !known.key.handler && !known.key.tool && !run.spec.program.scenario;
  return known.scenario == run.spec.program.scenario &&
         (!is_anonymous || known.script == run.spec.script) &&
         (known.device == run.evidence.device ||
          (known.device == Device::vgpu && run.evidence.device == Device::cuda));
}

// The points at which it would have shown if it were still there.
std::set<model::PointId> tried_for(const KnownFinding& known, const Run& run) {
  const model::FindingKey& key = known.key;
  std::set<model::PointId> tried;
  if (run.evidence.out_of_time) return tried;  // they may lack the runs to compare them with
  for (const model::Trial& trial : run.evidence.trials) {
    if (!trial.fired || !trial.target || !trial.truth || trial.key.error_shape != known.error_shape)
      continue;
    if (trial.key.fault != known.fault && (trial.added || known.fault != run.spec.fault)) continue;
    // A reference is not judged itself, and a record is saved in only some trials.
    if (!trial.is_planned() && !(run.plan.thinned && ran_its_default_plan(run))) continue;
    if (key.kind == model::Kind::round_trip && !(trial.attribution && trial.attribution->reloaded))
      continue;
    if ((!key.tool || key.tool == trial.key.tool) &&
        (!key.phase || key.phase == trial.truth->phase)) {
      tried.insert(*trial.target);
    }
  }
  return tried;
}

std::set<model::PointId> census_of(const Run& run) {
  std::set<model::PointId> census;
  for (const model::Point& point : run.evidence.points) census.insert(point.target);
  return census;
}

bool any_among(const std::vector<model::PointId>& points, const std::set<model::PointId>& others) {
  return std::any_of(points.begin(), points.end(),
                     [&](const model::PointId& point) { return others.contains(point); });
}

bool has_gone(const KnownFinding& known, const Run& run, const model::Judgement& judgement) {
  const auto& findings = judgement.findings;
  const bool shows = std::any_of(findings.begin(), findings.end(),
                                 [&](const auto& finding) { return finding.key == known.key; });
  if (shows || !is_about(known, run) || is_fixed(known, run)) return false;
  // It takes another shape, which the handler does know, to show that one is missed.
  if (known.key.kind == model::Kind::unrecognised_error && known.key.cause != "type" &&
      std::all_of(run.evidence.trials.begin(), run.evidence.trials.end(),
                  [&](const auto& trial) { return trial.key.error_shape == known.error_shape; })) {
    return false;
  }
  if (known.key.kind == model::Kind::observer_effect) {
    // A finished report has no controls, but remembers what they showed.
    return std::count(judgement.gone.begin(), judgement.gone.end(), known) > 0 ||
           std::any_of(run.evidence.controls.begin(), run.evidence.controls.end(),
                       [&](const model::Control& control) {
                         return !run.spec.dry_run && control.key.tool == known.key.tool &&
                                known.script == run.spec.script && is_whole(run);
                       });
  }
  const auto tried = tried_for(known, run);
  if (any_among(known.points, tried)) return true;
  // The program has changed where the finding was, and a whole sweep does not find it elsewhere.
  return known.script == run.spec.script && is_whole(run) && run.evidence.complete &&
         !tried.empty() && !any_among(known.points, census_of(run));
}

// The ways of a finding that an entry excuses. One from before `extent` has only its first error
// shape and a sample of its points to go by, and gets the benefit of the doubt.
void excuse(const KnownFinding& known, const Run& run, std::set<std::string>& ways) {
  for (const std::string& way : known.extent) ways.erase(way);
  if (!known.extent.empty()) return;
  if (known.key.kind == model::Kind::unrecognised_error) {
    std::erase_if(
        ways, [&](auto& way) { return model::named<model::ErrorShape>(way) >= known.error_shape; });
    return;
  }
  std::set<std::string> places;
  std::set<std::string> lost;
  for (const model::PointId& point : known.points) lost.insert(point.site);
  for (const model::Point& point : run.evidence.points) {
    if (lost.erase(point.target.site) > 0) places.insert(place_of_death(point.truth, {}));
  }
  if (places.empty() || !lost.empty() || known.points.size() >= most_points) return ways.clear();
  std::erase_if(
      ways, [&](auto& way) { return places.contains(way.substr(0, way.rfind(", handled at "))); });
}

// So that the message and the replay show what is new about a crash or a hang.
void choose_new_example(const Run& run, model::Finding& finding) {
  const auto fresh =
      std::find_if(finding.trials.begin(), finding.trials.end(), [&](std::size_t place) {
        const model::Trial& trial = run.evidence.trials.at(place);
        return trial.truth &&
               finding.beyond_baseline.contains(place_of_death(*trial.truth, trial.handler));
      });
  if (fresh == finding.trials.end()) return;
  std::rotate(finding.trials.begin(), fresh, fresh + 1);
  finding.message = death_in_words(finding.key, run.evidence.trials[finding.trials.front()]);
  finding.replay = replay_command(run, finding);
}

}  // namespace

void apply_baseline(const Run& run, model::Judgement& judgement) {
  for (model::Finding& finding : judgement.findings) {
    std::set<std::string> fresh = finding.extent;
    bool is_listed = false;
    for (const KnownFinding& known : run.spec.known) {
      if (!covers(known, run) || is_fixed(known, run) || known.key != finding.key ||
          known.severity > finding.severity) {
        continue;
      }
      is_listed = true;
      if (!fresh.empty()) excuse(known, run, fresh);
    }
    finding.known = is_listed && fresh.empty();
    finding.beyond_baseline = is_listed ? fresh : std::set<std::string>();
    if (!finding.beyond_baseline.empty()) choose_new_example(run, finding);
  }
  model::Baseline gone;
  std::copy_if(run.spec.known.begin(), run.spec.known.end(), std::back_inserter(gone),
               [&](const KnownFinding& known) { return has_gone(known, run, judgement); });
  judgement.gone = std::move(gone);
}

model::Baseline updated_baseline(model::Baseline baseline, const Run& run) {
  std::erase_if(baseline,
                [&](const KnownFinding& known) { return has_gone(known, run, run.judgement); });
  const auto census = census_of(run);
  for (const model::Finding& finding : run.judgement.findings) {
    const model::ErrorShape shape =
        finding.trials.empty() ? model::ErrorShape::cuda
                               : run.evidence.trials[finding.trials.front()].key.error_shape;
    const model::Trial* example =
        finding.trials.empty() ? nullptr : &run.evidence.trials[finding.trials.front()];
    const model::Fault fault =
        example != nullptr && example->added ? example->key.fault : run.spec.fault;
    auto known = std::find_if(baseline.begin(), baseline.end(), [&](const KnownFinding& entry) {
      return is_about(entry, run) && entry.fault == fault && entry.script == run.spec.script &&
             entry.key == finding.key && entry.error_shape == shape;
    });
    if (known == baseline.end()) {
      known = baseline.insert(known, {run.spec.program.scenario,
                                      run.spec.script,
                                      run.evidence.device,
                                      finding.key,
                                      finding.severity,
                                      fault,
                                      shape,
                                      {},
                                      run.spec.rank});
    }
    known->severity = finding.severity;
    // Only a run that has tried everything again can say that it has become less bad.
    if (is_whole(run) &&
        (finding.key.kind != model::Kind::unrecognised_error || tried_every_shape(run))) {
      known->extent.clear();
    }
    known->extent.insert(finding.extent.begin(), finding.extent.end());
    const auto tried = tried_for(*known, run);
    std::erase_if(known->points, [&](const model::PointId& point) {
      return tried.contains(point) || (is_whole(run) && !census.contains(point));
    });
    std::set<model::PointId> shown;
    for (const std::size_t index : finding.trials) {
      const model::Trial& trial = run.evidence.trials[index];
      if (trial.target && trial.key.error_shape == shape &&
          (!trial.added || trial.key.fault == fault))
        shown.insert(*trial.target);
    }
    shown.insert(known->points.begin(), known->points.end());
    known->points.clear();
    // The first of each site, which is the one that a thinned plan takes.
    std::unique_copy(shown.begin(), shown.end(), std::back_inserter(known->points),
                     [](const auto& a, const auto& b) { return a.site == b.site; });
    known->points.resize(std::min(known->points.size(), most_points));
  }
  return baseline;
}

}  // namespace oomfuzz::oracles
