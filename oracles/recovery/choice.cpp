#include "oracles/recovery/choice.h"

#include <algorithm>

#include "oracles/ranks.h"
#include "oracles/recovery/work.h"

namespace oomfuzz::oracles {
namespace {

// A thinned plan has the first round of a loop, where nothing is half done yet.
std::int64_t last_of_its_site(Inquiry& inquiry, const Subject& subject) {
  const model::Run& run = inquiry.run();
  const bool wanted = run.plan.thinned && run.spec.fault == model::Fault::once;
  const model::Entry* entry = wanted ? entry_of(inquiry, subject.handler, subject.nth) : nullptr;
  const model::Point& own = run.evidence.points.at(subject.nth - 1);
  for (std::int64_t nth = entry != nullptr ? std::min(entry->last, std::ssize(run.evidence.points))
                                           : 0;
       nth > subject.nth; --nth) {
    const model::Point& point = run.evidence.points[nth - 1];
    if (point.target.site == own.target.site && point.truth.step == own.truth.step &&
        point.truth.micro_batch == own.truth.micro_batch)
      return nth;
  }
  return subject.nth;
}

// Where the handler is entered from, for the allocation.
std::string use_at(const model::Run& run, const model::Handler& handler, std::int64_t nth) {
  for (const model::Guard& guard : run.evidence.guards) {
    if (guard.handler.id == handler.id && guard.covers(nth)) return guard.use;
  }
  return "";
}

// Most faults of a handler need earlier progress: a first chunk, or an earlier call. So for each
// place that enters it, these are the ends, the middle and the peak of its first two entries and of
// its last.
std::set<std::int64_t> telling_points(Inquiry& inquiry, const model::Handler& handler) {
  const model::Run& run = inquiry.run();
  const model::Control* survey = inquiry.control({.survey = handler});
  if (survey == nullptr) return {};
  std::map<std::string, std::vector<const model::Entry*>> by_use;
  for (const model::Entry& entry : survey->entries) {
    if (run.evidence.has_point(entry.first))
      by_use[use_at(run, handler, entry.first)].push_back(&entry);
  }
  std::set<std::int64_t> points;
  for (auto& [use, entries] : by_use) {
    // The plan has the later steps of training already.
    const bool trains = entries[0]->feeds_backward && entries.back()->first > entries[0]->last &&
                        run.evidence.points[entries.back()->first - 1].truth.step >
                            run.evidence.points[entries[0]->first - 1].truth.step;
    if (entries.size() > 3) entries.erase(entries.begin() + 2, entries.end() - 1);
    if (trains) entries.resize(1);
    for (const model::Entry* entry : entries) {
      const std::int64_t last = std::min(entry->last, std::ssize(run.evidence.points));
      const auto live = model::live_bytes(run.evidence.points, entry->first, last);
      points.insert({entry->first, (entry->first + last + 1) / 2, last,
                     entry->first + (std::max_element(live.begin(), live.end()) - live.begin())});
    }
  }
  return points;
}

std::optional<Subject> as_handled(const model::Trial* trial) {
  const model::Handler* handler = trial != nullptr ? handler_of(*trial) : nullptr;
  if (handler == nullptr || !trial->fired || !trial->truth || !trial->key.nth ||
      ranks_fell_out(*trial))
    return std::nullopt;
  return Subject{*trial, *handler, *trial->truth, *trial->key.nth};
}

// One that gave up at once has left nothing to judge.
bool went_on(const model::Trial& trial) {
  return trial.handler && (trial.outcome != model::Outcome::raised || trial.aftermath.retried ||
                           trial.aftermath.failures > 0);
}

}  // namespace

std::vector<Subject> handled_points(Inquiry& inquiry) {
  const model::Run& run = inquiry.run();
  std::vector<Subject> subjects;
  std::set<model::TrialKey> seen;
  const auto add = [&](const model::TrialKey& key) {
    const auto subject = seen.insert(key).second ? as_handled(inquiry.trial(key)) : std::nullopt;
    if (subject) subjects.push_back(*subject);
    return subject;
  };
  std::map<model::Handler, model::TrialKey> handlers;
  for (const model::Trial& trial : run.evidence.trials) {
    if (!trial.is_planned() || !as_handled(&trial)) continue;
    // With a tool, one that leaves nothing behind is not worth a trial without it.
    if (trial.key.tool && !went_on(trial) && !trial.aftermath.written) continue;
    model::TrialKey key = without_tool(trial.key);
    const auto subject = add(key);
    if (!subject || !went_on(subject->trial)) continue;
    handlers.try_emplace(subject->handler.statement(), key);
    key.nth = last_of_its_site(inquiry, *subject);
    add(key);
  }
  if (!run.spec.seeks_handlers || !run.plan.thinned || run.spec.narrowed ||
      run.spec.fault != model::Fault::once) {
    return subjects;
  }
  for (auto [handler, key] : handlers) {
    for (const std::int64_t nth : telling_points(inquiry, handler)) {
      key.nth = nth;
      add(key);
    }
  }
  return subjects;
}

std::vector<Subject> subjects_of(Inquiry& inquiry, std::optional<model::Fault> fault) {
  std::vector<Subject> subjects;
  for (const Subject& subject : handled_points(inquiry)) {
    const model::Trial* trial = &subject.trial;
    if (!went_on(*trial)) continue;
    if (fault && fault != trial->key.fault) {
      // Another fault is tried only for what it shows at the retry.
      if (!trial->aftermath.retried) continue;
      model::TrialKey key = trial->key;
      key.fault = *fault;
      trial = inquiry.trial(key);
    }
    if (const auto own = as_subject(trial)) subjects.push_back(*own);
  }
  return subjects;
}

std::vector<Subject> with_added_faults(Inquiry& inquiry) {
  using model::Fault;
  const model::Run& run = inquiry.run();
  std::vector<Subject> subjects = subjects_of(inquiry);
  // Each is an extreme among the subjects, so that the shard which has that point chooses it too.
  // They are chosen last of all, when those are known.
  if (!run.spec.adds_faults || (!inquiry.wanted().empty() && !inquiry.has_added_trials()))
    return subjects;
  struct Extremes {
    std::int64_t first = INT64_MAX;
    std::int64_t last = 0;
    std::pair<std::int64_t, std::int64_t> early{INT64_MIN, 0};  // the last of the first entry
    std::pair<std::int64_t, std::int64_t> peak;
    std::int64_t split = 0;  // the last after which it goes on in smaller pieces
    model::ErrorShape shape = model::ErrorShape::cuda;
  };
  std::map<std::pair<std::string, std::string>, Extremes> by_use;
  const auto live = model::live_bytes(run.evidence.points, 1, std::ssize(run.evidence.points));
  for (const Subject& subject : subjects) {
    const model::Entry* entry = entry_of(inquiry, subject.handler, subject.nth);
    if (entry == nullptr || subject.trial.outcome != model::Outcome::recovered) continue;
    const auto [place, is_new] =
        by_use.try_emplace({subject.handler.id, use_at(run, subject.handler, subject.nth)});
    Extremes& own = place->second;
    own.first = std::min(own.first, subject.nth);
    own.last = std::max(own.last, subject.nth);
    own.early = std::max(own.early, {-entry->first, subject.nth});
    own.peak = std::max(own.peak, {live.at(subject.nth - 1), -subject.nth});
    if (const auto guarded = guarded_by(inquiry, subject); guarded && guarded->has_smaller_retry())
      own.split = std::max(own.split, subject.nth);
    own.shape =
        is_new ? subject.trial.key.error_shape : std::min(own.shape, subject.trial.key.error_shape);
  }
  for (const auto& [use, own] : by_use) {
    const std::set<std::pair<Fault, std::int64_t>> wanted{
        {Fault::persistent, own.first},      {Fault::persistent, own.last},
        {Fault::pressure, -own.peak.second}, {Fault::pressure, own.early.second},
        {Fault::repeated, own.first},        {Fault::repeated, own.early.second},
        {Fault::repeated, own.last},         {Fault::late, own.split}};
    for (const auto& [fault, nth] : wanted) {
      if (nth == 0) continue;
      const auto added =
          as_subject(inquiry.trial({nth, fault, own.shape, {}, run.spec.rank.value_or(0)}));
      if (added) subjects.push_back(*added);
    }
  }
  return subjects;
}

}  // namespace oomfuzz::oracles
