#include "harness/plan/parts.h"

#include <algorithm>
#include <functional>
#include <map>
#include <utility>

#include "model/hash.h"
#include "oracles/oracles.h"
#include "oracles/ranks.h"

namespace oomfuzz::harness {
namespace {

using model::Evidence;

// From the numbers of the points in one census to those in another.
class Numbering {
 public:
  Numbering(const Evidence& from, const Evidence& to) {
    std::map<model::PointId, std::int64_t> own;
    for (const model::Point& point : to.points) own[point.target] = point.nth;
    for (const model::Point& point : from.points) numbers_.push_back(own[point.target]);
  }

  // 0 where it has no such point. A number beyond the census stays as it is.
  std::int64_t operator()(std::int64_t nth) const {
    return nth >= 1 && nth <= std::ssize(numbers_) ? numbers_[nth - 1] : nth;
  }

  void renumber(model::Trial& trial) const {
    if (trial.key.nth) trial.key.nth = (*this)(*trial.key.nth);
    if (trial.key.rewind) trial.key.rewind->first = (*this)(trial.key.rewind->first);
    for (std::int64_t& nth : trial.key.forgiven) nth = (*this)(nth);
    for (auto* blocks : {&trial.aftermath.at_retry, &trial.aftermath.for_good}) {
      for (model::Held& block : *blocks) block.nth = (*this)(block.nth);
    }
  }

  void renumber(model::Control& control) const {
    if (control.key.rewind) control.key.rewind->first = (*this)(control.key.rewind->first);
    for (model::Entry& entry : control.entries) {
      const std::int64_t first = std::exchange(entry.first, (*this)(entry.first));
      const std::int64_t last = std::exchange(entry.last, (*this)(entry.last));
      for (auto nth = std::max<std::int64_t>(first, 1); nth <= std::min(last, std::ssize(numbers_));
           ++nth) {
        if ((*this)(nth) == 0) continue;
        entry.first = std::min(entry.first, (*this)(nth));
        entry.last = std::max(entry.last, (*this)(nth));
      }
    }
  }

 private:
  std::vector<std::int64_t> numbers_;
};

}  // namespace

std::map<model::PointId, std::int64_t> planned_in(const model::Run& run) {
  std::map<model::PointId, std::int64_t> planned;
  for (const std::int64_t nth : run.plan.points)
    planned[run.evidence.points.at(nth - 1).target] = nth;
  return planned;
}

std::string id_of_plan(const model::Run& run, const std::string& observed) {
  model::Hash hash;
  hash.add(observed);
  for (const auto& [target, nth] : planned_in(run)) hash.add_all(target.site, target.occurrence);
  return hash.hex();
}

void take_share(model::Run& run) {
  const auto planned = planned_in(run);
  const model::Shard shard = run.spec.shard.value_or(model::Shard{});
  run.plan.points.clear();
  for (std::int64_t place = 0; const auto& [target, nth] : planned) {
    if (place++ % shard.count == shard.index - 1) run.plan.points.push_back(nth);
  }
  std::sort(run.plan.points.begin(), run.plan.points.end());
}

void adopt(Evidence& evidence, const Evidence& part) {
  const Numbering numbering(part, evidence);
  auto& trials = evidence.trials;
  std::map<model::TrialKey, std::size_t> places;
  for (std::size_t place = 0; place < trials.size(); ++place) places[trials[place].key] = place;
  for (model::Trial trial : part.trials) {
    numbering.renumber(trial);
    if (trial.key.nth == 0) continue;
    const auto [known, is_new] = places.emplace(trial.key, trials.size());
    if (is_new) {
      trials.push_back(std::move(trial));
    } else if (trial.round < trials[known->second].round) {
      trials[known->second] = std::move(trial);  // one shard's reference is another's own
    }
  }
  for (model::Control control : part.controls) {
    numbering.renumber(control);
    if (std::none_of(evidence.controls.begin(), evidence.controls.end(),
                     [&](const model::Control& own) { return own.key == control.key; })) {
      evidence.controls.push_back(std::move(control));
    }
  }
}

void sort_trials(Evidence& evidence) {
  std::sort(evidence.trials.begin(), evidence.trials.end(), [](const auto& a, const auto& b) {
    return std::tie(a.round, a.key) < std::tie(b.round, b.key);
  });
  std::sort(evidence.readings.begin(), evidence.readings.end(), [](const auto& a, const auto& b) {
    return std::tie(a.nth, a.tool) < std::tie(b.nth, b.tool);
  });
}

Evidence without_timeouts(Evidence part, double timeout) {
  std::erase_if(part.trials, [&](const model::Trial& trial) {
    return trial.outcome == model::Outcome::hung && !oracles::ranks_fell_out(trial) &&
           trial.seconds < timeout;
  });
  std::erase_if(part.controls, std::mem_fn(&model::Control::timed_out));
  return part;
}

model::Run merge(model::Runs shards) {
  model::Run run = std::move(shards.at(0));
  Evidence& evidence = run.evidence;
  for (auto shard = shards.begin() + 1; shard != shards.end(); ++shard) {
    adopt(evidence, shard->evidence);
    const Numbering numbering(shard->evidence, evidence);
    for (const std::int64_t nth : shard->plan.points) run.plan.points.push_back(numbering(nth));
    for (model::Reading reading : shard->evidence.readings) {
      reading.nth = numbering(reading.nth);
      if (reading.nth != 0) evidence.readings.push_back(std::move(reading));
    }
    for (const model::Excerpt& excerpt : shard->evidence.excerpts) {
      auto& all = evidence.excerpts;
      const auto place = std::ranges::lower_bound(all, excerpt.clause, {}, &model::Excerpt::clause);
      if (place == all.end() || place->clause != excerpt.clause) all.insert(place, excerpt);
    }
    for (const std::string& remark : shard->evidence.remarks) {
      if (std::count(evidence.remarks.begin(), evidence.remarks.end(), remark) == 0) {
        evidence.remarks.push_back(remark);
      }
    }
    evidence.out_of_time |= shard->evidence.out_of_time;
    run.spec.require_judged |= shard->spec.require_judged;
  }
  std::erase(run.plan.points, 0);
  std::sort(run.plan.points.begin(), run.plan.points.end());
  run.spec.shard.reset();
  run.plan.invocation.words.clear();  // they are of one shard
  if (!evidence.trials.empty()) evidence.problem.reset();
  sort_trials(evidence);
  evidence.trials = oracles::trials_in_use(run);
  return run;
}

}  // namespace oomfuzz::harness
