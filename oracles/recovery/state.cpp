// Where inside a `try` the failure lands must not matter: a trial's state must be that of the clean
// run, or of its reference, which fails the first allocation of the same entry.
#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <functional>

#include "model/wording.h"
#include "oracles/recovery/choice.h"
#include "oracles/recovery/clean_state.h"
#include "oracles/recovery/recovery.h"
#include "oracles/recovery/redone_update.h"
#include "oracles/recovery/references.h"

namespace oomfuzz::oracles {
namespace {

using model::Kind;
using model::Phase;
using model::Severity;
using model::Treatment;
using model::Trial;

bool recovered(const Trial& trial) { return trial.outcome == model::Outcome::recovered; }

int optimizers_in(const Trial& trial) {
  std::set<std::string_view> owners;
  for (const model::Observation& seen : trial.aftermath.observations) {
    if (!seen.state) continue;
    for (const model::Sketch& sketch : *seen.state) {
      if (sketch.part == model::Part::optimizer) owners.insert(sketch.owner);
    }
  }
  return static_cast<int>(owners.size());
}

// Only what the evidence bears out.
const char* cure_for(Phase phase, const Difference& difference) {
  if (phase == Phase::optimizer_step) {
    return " Half a step cannot be repeated: keep step() out of the try, or restore a snapshot.";
  }
  if (difference.part != model::Part::gradient) {
    return " End the try before anything that changes state, or undo the change in the handler.";
  }
  return phase == Phase::backward ? " A failed backward leaves some gradients written: zero them, "
                                    "and redo every micro-batch of the step."
                                  : "";
}

// What the judges of one run share.
struct Shared {
  // The findings that are known not to be undone later, or are awaiting that word.
  std::set<model::FindingKey> lasting;
  std::set<const Trial*> references;  // that another trial has been compared with
  std::set<std::pair<std::string, std::int64_t>> usual;  // the census's sites and sizes
};

class StateJudge {
 public:
  StateJudge(Inquiry& inquiry, const Subject& subject, const model::Control& clean,
             const Measures& measures, Shared& shared)
      : inquiry_(inquiry),
        subject_(subject),
        trial_(subject.trial),
        ruling_(inquiry.ruling(trial_)),
        clean_(clean),
        shared_(shared),
        state_(inquiry, subject, clean, measures) {}

  // False if it is the first failure of its entry or its batch, and so has no reference yet.
  bool judge() {
    entry_ = entry_of(inquiry_, subject_.handler, subject_.nth);
    if (entry_ == nullptr) {
      ruling_.why_not = outside;
      return true;
    }
    const bool moves_weights = guarded().feeds().empty() && trial_.aftermath.watched_results &&
                               state_.measures().has_weights_moved_by_hand();
    ruling_.needs_results = !state_.has_updates() || !(guarded().trains() || moves_weights);
    if (state_.against_clean(trial_).matches()) {
      settle(Treatment::redone);
      return true;
    }
    if (trial_.key.fault != model::Fault::once) {
      is_like_others_ = true;
      ruling_.why_not = "under this fault, only work that is redone can be compared";
      return true;
    }
    note_other_samples(inquiry_, guarded());
    if (state_.finds_changed_weight(guarded())) return true;
    const Search search =
        first_caught(inquiry_, subject_, entry_->first, subject_.nth - 1, recovered);
    if (!search.is_over) return true;
    const Trial* reference = search.found;
    const StateComparison plain =
        reference != nullptr ? state_.against(trial_, *reference) : StateComparison{};
    if (plain.difference || plain.compared > 0) shared_.references.insert(reference);
    if (plain.difference) {
      if (judge_by_peers(*reference)) return true;
      explain(*reference, *plain.difference);
      return !first_of_batch_;
    }
    look_for_a_doubled_step(reference != nullptr ? *reference : trial_);
    if (reference != nullptr) settle_as_its_like(plain.compared > 0);
    return reference != nullptr;
  }

  // A trial is no reference for itself. It takes a later one, whose own fault a difference would
  // be.
  void judge_as_first() {
    if (shared_.references.contains(&trial_)) return settle_as_its_like(true);
    if (const auto why = why_state_is_no_proof()) {
      ruling_.why_not = why;
      return;
    }
    const std::int64_t last = std::min(entry_->last, std::ssize(inquiry_.run().evidence.points));
    const Search later = first_caught(inquiry_, subject_, subject_.nth + 1, last, recovered);
    if (!later.is_over) return;
    if (later.found == nullptr) {
      // The rest of the try may lie inside another handler, which gives up the same work.
      model::TrialKey key = trial_.key;
      key.nth = subject_.nth + 1;
      const Trial* inner = subject_.nth < last ? inquiry_.trial(key) : nullptr;
      if (inner != nullptr && recovered(*inner) && state_.against(trial_, *inner).matches())
        return settle_as_its_like(true);
      ruling_.why_not =
          "its state differs from the clean run's, and no other failure in the same try recovers, "
          "to compare it with";
    } else if (const StateComparison next = state_.against(trial_, *later.found); next.difference) {
      if (judge_by_peers(*later.found)) return;
      ruling_.why_not =
          "the first failure of a batch is the reference for the later ones, and none of those was "
          "tried";
    } else {
      settle_as_its_like(next.compared > 0);
    }
  }

  // Last, since any other error of the handler would explain this one.
  void judge_as_redone() {
    if (!is_like_others_ || inquiry_.is_wrong(trial_)) return;
    const Redo redo = judge_redone_update(inquiry_, guarded(), state_.yardstick(trial_));
    if (redo == Redo::right) settle(Treatment::redone);
    if (redo != Redo::awaited) return;
    ruling_.treatment.reset();
    ruling_.why_not = awaited;
  }

  [[nodiscard]] const model::Handler& handler() const { return subject_.handler; }

 private:
  [[nodiscard]] Guarded guarded() const {
    return {subject_, *inquiry_.control({.survey = subject_.handler.statement()}), *entry_};
  }

  // The try may move an iterator or an environment on. Two trials that go on with other data cannot
  // be compared, so this one gets a neighbour that has the same. False if it has no need of one.
  bool judge_by_peers(const Trial& reference) {
    if (have_same_inputs(trial_, reference) || has_other_batch(reference)) return false;
    rewind_ = guarded().rewind();
    const Trial* own = rewound(trial_);
    const Trial* first = rewound(reference);
    if (own == nullptr || first == nullptr) return true;
    if (have_same_inputs(*own, *first)) return false;
    std::set<std::int64_t> near{subject_.nth - 1, subject_.nth + 1};
    if (const model::Feed* feed = guarded().in_flight();
        feed != nullptr && feed->step == subject_.truth.step) {
      near.insert({feed->first, feed->last + 1});
    }
    for (const std::int64_t nth : near) {
      const model::Evidence& evidence = inquiry_.run().evidence;
      if (nth == subject_.nth || nth < entry_->first || nth > entry_->last ||
          !evidence.has_point(nth) || evidence.points[nth - 1].truth.step != subject_.truth.step) {
        continue;
      }
      model::TrialKey key = own->key;
      key.nth = nth;
      const Trial* peer = inquiry_.trial(key);
      if (peer == nullptr) return true;
      if (!recovered(*peer) || peer->handler != own->handler || !have_same_inputs(*own, *peer))
        continue;
      const StateComparison comparison = state_.against(*own, *peer);
      if (comparison.difference && nth < subject_.nth) {
        report(name_of(subject_.truth.phase), Severity::error, *comparison.difference,
               cure_for(subject_.truth.phase, *comparison.difference), "an earlier");
      } else if (comparison.difference) {
        ruling_.why_not =
            "the only failure that goes on with the same data is a later one, and differs";
      } else {
        settle_as_its_like(comparison.compared > 0);
      }
      return true;
    }
    ruling_.why_not = "no other failure goes on with the same data, to compare it with";
    return true;
  }

  [[nodiscard]] bool has_other_batch(const Trial& reference) const {
    return trial_.aftermath.retry_site == reference.aftermath.retry_site &&
           trial_.aftermath.retry_bytes != reference.aftermath.retry_bytes;
  }

  static constexpr const char* outside =
      "the clean run does not make that allocation inside the try";

  // Weights that agree say nothing of work that never reaches them.
  [[nodiscard]] std::optional<std::string> why_state_is_no_proof() const {
    if (ruling_.needs_results) return "its results could not be compared";
    if (optimizers_in(trial_) > trial_.aftermath.steps && !trial_.aftermath.exited) {
      return "the trial ends before each of the program's optimizers has stepped";
    }
    return std::nullopt;
  }

  void settle(Treatment treatment) {
    ruling_.state_agrees = true;
    ruling_.why_not = why_state_is_no_proof();
    if (ruling_.why_not) return;
    ruling_.treatment = treatment;
    ruling_.compared.insert(model::Aspect::updates);
  }

  // For a trial that ends as another failure does, and not as the clean run.
  void settle_as_its_like(bool was_compared) {
    const model::Aftermath& seen = trial_.aftermath;
    const bool is_usual =
        seen.retry_site.empty() || shared_.usual.contains({seen.retry_site, seen.retry_bytes});
    is_like_others_ = was_compared;
    if (was_compared) return settle(is_usual ? Treatment::dropped : Treatment::changed);
    // It has given up its last batch, and nothing is left that could be wrong.
    if (seen.exited && seen.steps == 0 && seen.feeds.empty() && seen.watched_results)
      return settle(Treatment::dropped);
    ruling_.why_not = why_state_is_no_proof().value_or(
        "the program ends before its next optimizer step, and leaves no model to compare");
  }

  void look_for_a_doubled_step(const Trial& reference) {
    const bool began_in_step = reference.truth && reference.truth->phase == Phase::optimizer_step;
    const auto twice = began_in_step ? step_counted_twice(trial_, clean_) : std::nullopt;
    if (!twice) return;
    inquiry_.find(subject_.key(Kind::wrong_state, name_of(Phase::optimizer_step)), Severity::error,
                  &trial_,
                  fmt::format("{}{}.{}", subject_.opening(), twice->in_words("the clean run"),
                              cure_for(Phase::optimizer_step, *twice)),
                  -1);
  }

  void explain(const Trial& reference, const Difference& difference) {
    const auto& observations = trial_.aftermath.observations;
    if (observations.front().dropped_optimizer) {
      return report(
          "half_step_kept", Severity::note, difference,
          is_rebuilt()
              ? built_anew
              : " The optimizer was replaced, but the weights keep its half-applied step.");
    }
    if (has_other_batch(reference)) {
      report("other_batch", Severity::note, difference,
             " The two go on with batches of different sizes, so their states cannot agree.");
      ruling_.treatment.reset();
      ruling_.why_not = "the size of the next batch depends on where the OOM came";
      return;
    }
    std::vector<const Trial*> starts;
    bool begins_batch = false;
    for (const std::int64_t nth : batch_starts(inquiry_.run(), subject_, *entry_)) {
      const Search start = first_caught(inquiry_, subject_, nth, subject_.nth - 1, recovered);
      if (!start.is_over || start.found != nullptr) starts.push_back(start.found);
      begins_batch |= start.is_over && start.found == nullptr;
    }
    if (std::count(starts.begin(), starts.end(), nullptr) > 0) return;
    if (begins_batch) {
      report_progress(difference);
      ruling_.treatment.reset();
      ruling_.why_not = awaited;
      first_of_batch_ = true;
      return;
    }
    for (const Trial* start : starts) shared_.references.insert(start);
    if (state_.matches_any(trial_, starts)) return report_progress(difference);

    rewind_ = guarded().rewind();
    const Trial* own = rewound(trial_);
    const Trial* other = rewound(reference);
    for (const Trial*& start : starts) start = rewound(*start);
    const model::Control* clean = inquiry_.control({.rewind = rewind_});
    if (own == nullptr || other == nullptr || clean == nullptr ||
        std::count(starts.begin(), starts.end(), nullptr) > 0) {
      return;
    }
    const StateComparison again = state_.against(*own, *other);
    const bool is_redone = state_.against(*own, *clean).matches();
    if (again.matches() || is_redone) {
      report_redrawn(difference, *own, *other);
      const bool is_like_redone = state_.against_clean(reference).matches();
      return is_redone || is_like_redone ? settle(Treatment::redone) : settle_as_its_like(true);
    }
    if (state_.matches_any(*own, starts)) return report_progress(difference);
    const std::string cause = name_of(subject_.truth.phase);
    bool is_restored = false;
    if (!shared_.lasting.contains(subject_.key(Kind::wrong_state, cause)) &&
        inquiry_.is_cut_off(trial_,
                            [&] { is_restored = state_.is_restored_later(guarded(), reference); }))
      return;
    if (is_restored) return settle(Treatment::changed);
    shared_.lasting.insert(subject_.key(Kind::wrong_state, cause));
    report(cause, Severity::error, again.difference.value_or(difference),
           cure_for(subject_.truth.phase, again.difference.value_or(difference)));
  }

  void report_redrawn(const Difference& difference, const Trial& own, const Trial& other) {
    const bool strict = inquiry_.run().spec.strict;
    const bool advanced = own.aftermath.rewound.advanced || other.aftermath.rewound.advanced;
    const bool drew = own.aftermath.rewound.drew || other.aftermath.rewound.drew || !advanced;
    // Work that is dropped owes nobody its random numbers.
    if (!advanced && !strict && own.aftermath.watched_results && !guarded().is_tried_again())
      return;
    report("redrawn", strict ? Severity::error : Severity::note, difference,
           fmt::format(" That follows only from {}{}{}. To be exact, restore those in the handler.",
                       drew ? "the random numbers that the failed attempt drew" : "",
                       drew && advanced ? " and " : "",
                       advanced ? "the buffers that its forward advanced" : ""));
  }

  const Trial* rewound(const Trial& trial) { return rewinding(inquiry_, trial, rewind_); }

  static constexpr const char* built_anew =
      " The model was built anew, so something else has moved on, such as a random generator of "
      "the program's own.";

  [[nodiscard]] bool is_rebuilt() const { return trial_.aftermath.observations.front().rebuilt; }

  void report_progress(const Difference& difference) {
    report("progress_kept", Severity::note, difference,
           is_rebuilt() ? built_anew
                        : " The try covers several batches, and those that were finished stay "
                          "applied. If it is "
                          "meant to start afresh, rebuild or restore the model and the optimizer.");
  }

  void report(const std::string& cause, Severity severity, const Difference& difference,
              const std::string& advice, const char* which = "the first") {
    settle(Treatment::changed);
    inquiry_.find(
        subject_.key(Kind::wrong_state, cause), severity, &trial_,
        fmt::format("{}{}. (The reference fails {} allocation of the same try.){}",
                    subject_.opening(), difference.in_words("the reference"), which, advice),
        difference.is_multiple ? 1 : 0);
  }

  Inquiry& inquiry_;
  const Subject& subject_;
  const Trial& trial_;
  Ruling& ruling_;
  const model::Control& clean_;
  Shared& shared_;
  CleanState state_;
  const model::Entry* entry_ = nullptr;
  bool first_of_batch_ = false;
  bool is_like_others_ = false;  // and so may be wrong as they all are
  model::Rewind rewind_;
};

}  // namespace

void judge_state(Inquiry& inquiry) {
  const model::Run& run = inquiry.run();
  const std::vector<Subject> subjects = with_added_faults(inquiry);
  if (subjects.empty() || run.spec.is_function) return;
  Shared shared;
  for (const model::Point& point : run.evidence.points) {
    shared.usual.emplace(point.target.site, point.bytes);
  }
  std::optional<Measures> measures;
  std::deque<StateJudge> judges;
  std::vector<StateJudge*> firsts;
  for (const Subject& subject : subjects) {
    if (!recovered(subject.trial)) continue;
    std::optional<std::string>& why = inquiry.ruling(subject.trial).why_not = awaited;
    const model::Fault fault = subject.trial.key.fault;
    if (fault == model::Fault::persistent || fault == model::Fault::none ||
        model::is_runtime_fault(fault)) {
      why = "state is not compared under --fault " + name_of(fault);
    } else if (run.evidence.values != model::Values::all) {
      why = "values were not computed; use --values all";
    } else if (subject.trial.aftermath.failed_probe) {
      why = "its state could not be read: " + *subject.trial.aftermath.failed_probe;
    } else if (const model::Control* clean = steady_clean_run(inquiry, subject, measures);
               clean != nullptr && measures) {
      if (!judges.emplace_back(inquiry, subject, *clean, *measures, shared).judge())
        firsts.push_back(&judges.back());
    }
  }
  for (StateJudge* judge : firsts) judge->judge_as_first();
  std::vector<StateJudge*> blameless;
  for (StateJudge& judge : judges) {
    if (!inquiry.blames(judge.handler())) blameless.push_back(&judge);
  }
  for (StateJudge* judge : blameless) judge->judge_as_redone();
}

}  // namespace oomfuzz::oracles
