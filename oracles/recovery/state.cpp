// Where inside a `try` the failure lands must not matter: a trial's state must be that of the clean
// run, or of its reference, which fails the first allocation of the same pass.
#include <fmt/format.h>

#include <algorithm>

#include "harness/model/wording.h"
#include "oracles/recovery/difference.h"
#include "oracles/recovery/recovery.h"
#include "oracles/recovery/subject.h"

namespace oomfuzz::oracles {
namespace {

using model::Kind;
using model::Phase;
using model::Severity;
using model::Trial;

bool recovered(const Trial& trial) { return trial.outcome == model::Outcome::recovered; }

StateComparison against(const Trial& trial, const Trial& other) {
  return compare_state(trial.aftermath.checkpoints, other.aftermath.checkpoints,
                       trial.aftermath.half_precision || other.aftermath.half_precision);
}

StateComparison against(const Trial& trial, int fault_step, const model::Control& clean) {
  const auto& all = clean.aftermath.checkpoints;
  const auto next = std::find_if(all.begin(), all.end(), [&](const model::Checkpoint& each) {
    return each.at_exit || each.step > fault_step;
  });
  return compare_state(trial.aftermath.checkpoints, {next, all.end()},
                       trial.aftermath.half_precision || clean.aftermath.half_precision);
}

// Where a pass holds several batches, the points at which the subject's own begins. A handler may
// fairly keep what came before those.
std::set<std::int64_t> landmarks(const model::Run& run, const Subject& subject,
                                 const model::Pass& pass) {
  std::set<std::int64_t> found;
  std::int64_t batch = 0;      // the first point of the forward that is under way
  std::int64_t own_batch = 0;  // of the last one, up to the subject, that has a backward
  bool after_backward = false;
  for (std::int64_t nth = pass.first; nth <= std::min(pass.last, std::ssize(run.points)); ++nth) {
    const model::Truth& truth = run.points[nth - 1].truth;
    if (pass.steps > 1 && truth.step == subject.truth.step && found.empty()) found.insert(nth);
    if (truth.phase == Phase::backward) {
      if (batch != 0 && batch <= subject.nth) own_batch = batch;
      after_backward = true;
      batch = 0;
    } else if (after_backward && batch == 0 &&
               (truth.phase == Phase::forward || truth.phase == Phase::other)) {
      batch = nth;
    } else if (truth.phase == Phase::optimizer_step) {
      batch = 0;
    }
  }
  if (own_batch == 0) return found;
  // Its data may be fetched before its forward, by allocations of their own.
  found.insert(own_batch);
  while (own_batch < subject.nth && run.points[own_batch - 1].truth.phase != Phase::forward)
    ++own_batch;
  if (run.points[own_batch - 1].truth.phase == Phase::forward) found.insert(own_batch);
  return found;
}

// Where a pass begins inside step(), its reference is half stepped too. The optimizer's own count
// of its steps still gives that away.
std::optional<Difference> step_counted_twice(const Trial& trial, const model::Control& clean) {
  if (trial.aftermath.checkpoints.empty()) return std::nullopt;
  const model::Checkpoint& own = trial.aftermath.checkpoints.front();
  const auto counts_of = [](const model::Checkpoint& checkpoint) {
    model::State counts;
    std::set<std::string> optimizers;
    for (const model::Sketch& sketch : checkpoint.state ? *checkpoint.state : model::State()) {
      if (sketch.part != model::Part::optimizer) continue;
      optimizers.insert(sketch.owner);
      if (sketch.count == 1 && sketch.name.ends_with(".step")) counts.push_back(sketch);
    }
    // Of several, a skip changes which one takes which step.
    return optimizers.size() == 1 ? counts : model::State();
  };
  for (const model::Checkpoint& other : clean.aftermath.checkpoints) {
    if (other.step != own.step || other.at_exit != own.at_exit) continue;
    for (const model::Sketch& count : counts_of(own)) {
      for (const model::Sketch& usual : counts_of(other)) {
        if (usual.name != count.name || usual.sums[0] >= count.sums[0]) continue;
        return Difference{'`' + count.name + '`',
                          fmt::format("is {:g}, and {:g} in", count.sums[0], usual.sums[0]),
                          fmt::format("after step {}", own.step - 1)};
      }
    }
  }
  return std::nullopt;
}

const char* cure_for(Phase phase) {
  if (phase == Phase::optimizer_step) {
    return "Half a step cannot be repeated: keep step() out of the try, or restore a snapshot.";
  }
  if (phase == Phase::backward) {
    return "A failed backward leaves some gradients written: zero them, and redo every micro-batch "
           "of the step.";
  }
  return "End the try before anything that changes state, or undo the change in the handler.";
}

class StateJudge {
 public:
  // `lasting` has the findings that are known not to be undone later, or are awaiting that word.
  StateJudge(Inquiry& inquiry, const Subject& subject, const model::Control& clean,
             std::set<model::FindingKey>& lasting)
      : inquiry_(inquiry),
        subject_(subject),
        trial_(subject.trial),
        clean_(clean),
        lasting_(lasting) {}

  // False if there was nothing to compare.
  bool judge() {
    if (against(trial_, subject_.truth.step, clean_).matches()) return true;
    const model::Pass* pass = pass_of(inquiry_, subject_.handler, subject_.nth);
    if (pass == nullptr) return false;
    const Trial* reference = first_caught(inquiry_, subject_, pass->first, recovered);
    if (reference == nullptr) return false;
    const StateComparison plain = against(trial_, *reference);
    const bool began_in_step = reference->truth && reference->truth->phase == Phase::optimizer_step;
    if (plain.difference) {
      explain(*pass, *reference, *plain.difference);
    } else if (const auto twice =
                   began_in_step ? step_counted_twice(trial_, clean_) : std::nullopt) {
      inquiry_.find(subject_.key(Kind::wrong_state, name_of(Phase::optimizer_step)),
                    Severity::error, &trial_,
                    fmt::format("{}{}. {}", subject_.opening(), twice->in_words("the clean run"),
                                cure_for(Phase::optimizer_step)),
                    -1);
    }
    return plain.difference || plain.compared > 0;
  }

 private:
  void explain(const model::Pass& pass, const Trial& reference, const Difference& difference) {
    const auto& checkpoints = trial_.aftermath.checkpoints;
    if (checkpoints.front().dropped_optimizer) {
      return report("half_step_kept", Severity::note, difference,
                    "The optimizer was replaced, but the weights keep its half-applied step.");
    }
    if (trial_.aftermath.retry_site == reference.aftermath.retry_site &&
        trial_.aftermath.retry_bytes != reference.aftermath.retry_bytes) {
      return report("other_batch", Severity::note, difference,
                    "The two go on with batches of different sizes, so their states cannot agree.");
    }
    std::vector<const Trial*> starts;
    for (const std::int64_t nth : landmarks(inquiry_.run(), subject_, pass)) {
      starts.push_back(first_caught(inquiry_, subject_, nth, recovered));
    }
    if (std::count(starts.begin(), starts.end(), nullptr) > 0) return;
    if (matches_any(trial_, starts)) return report_progress(difference);

    rewind_ = {subject_.handler.statement(), pass.first};
    const Trial* own = rewound(trial_);
    const Trial* other = rewound(reference);
    for (const Trial*& start : starts) start = rewound(*start);
    const model::Control* clean = inquiry_.control({.rewind = rewind_});
    if (own == nullptr || other == nullptr || clean == nullptr ||
        std::count(starts.begin(), starts.end(), nullptr) > 0) {
      return;
    }
    const StateComparison again = against(*own, *other);
    if (again.matches() || against(*own, subject_.truth.step, *clean).matches()) {
      return report("redrawn", inquiry_.run().strict ? Severity::error : Severity::note, difference,
                    "That follows only from random numbers drawn anew, such as a dropout mask, or "
                    "from a batch that batch-norm statistics saw twice. To be exact, restore both "
                    "in the handler.");
    }
    if (matches_any(*own, starts)) return report_progress(difference);
    const std::string cause = name_of(subject_.truth.phase);
    if (!lasting_.contains(subject_.key(Kind::wrong_state, cause)) && is_restored_later(reference))
      return;
    lasting_.insert(subject_.key(Kind::wrong_state, cause));
    report(cause, Severity::error, again.difference.value_or(difference),
           cure_for(subject_.truth.phase));
  }

  // A search for the batch size puts the state back once it is over, bit for bit.
  bool is_restored_later(const Trial& reference) {
    constexpr int long_run = 40;
    rewind_.steps = long_run;
    const Trial* own = rewound(trial_);
    const Trial* other = rewound(reference);
    if (own == nullptr || other == nullptr || !recovered(*own) ||
        own->aftermath.checkpoints.empty())
      return false;
    const auto trained = [](const model::Checkpoint& each) {
      return !each.at_exit && each.state && !each.state->empty();
    };
    const auto& ours = own->aftermath.checkpoints;
    const auto& theirs = other->aftermath.checkpoints;
    const auto last = std::find_if(ours.rbegin(), ours.rend(), trained);
    return last != ours.rend() &&
           std::any_of(theirs.begin(), theirs.end(), [&](const model::Checkpoint& each) {
             return trained(each) && *each.state == *last->state;
           });
  }

  static bool matches_any(const Trial& trial, const std::vector<const Trial*>& others) {
    return std::any_of(others.begin(), others.end(),
                       [&](const Trial* other) { return against(trial, *other).matches(); });
  }

  const Trial* rewound(const Trial& trial) {
    model::TrialKey key = trial.key;
    key.rewind = rewind_;
    return inquiry_.trial(key);
  }

  void report_progress(const Difference& difference) {
    report("progress_kept", Severity::note, difference,
           "The try covers several batches, and those that were finished stay applied. If it is "
           "meant to start afresh, rebuild or restore the model and the optimizer.");
  }

  void report(const std::string& cause, Severity severity, const Difference& difference,
              const char* advice) {
    inquiry_.find(
        subject_.key(Kind::wrong_state, cause), severity, &trial_,
        fmt::format("{}{}. (The reference fails the first allocation of the same try.) {}",
                    subject_.opening(), difference.in_words("the reference"), advice),
        difference.is_multiple ? 1 : 0);
  }

  Inquiry& inquiry_;
  const Subject& subject_;
  const Trial& trial_;
  const model::Control& clean_;
  std::set<model::FindingKey>& lasting_;
  model::Rewind rewind_;
};

// Null unless the program gives the same state twice.
const model::Control* steady_clean_run(Inquiry& inquiry, const model::Handler& handler) {
  const model::Control* clean = inquiry.control({});
  const model::Control* again = inquiry.control({.survey = handler.statement()});
  const model::Control* reseeded = inquiry.control({.seed = 1});
  if (clean == nullptr || again == nullptr || reseeded == nullptr) return nullptr;
  const auto difference = compare_runs(*again, *clean);
  if (difference || clean->failed || again->failed) {
    inquiry.note(
        fmt::format("State cannot be judged: with no fault, and its seeds pinned, the program "
                    "differs from itself ({}).",
                    difference ? difference->in_words("the first run") : "one run failed"));
    return nullptr;
  }
  if (compare_runs(*reseeded, *clean)) {
    inquiry.note(
        "The program differs from run to run, so its seeds were pinned: those of PyTorch, NumPy "
        "and Python.");
  }
  return clean;
}

}  // namespace

void judge_state(Inquiry& inquiry) {
  const model::Run& run = inquiry.run();
  int incomparable = 0;
  std::set<model::FindingKey> lasting;
  for (const Subject& subject : subjects_of(inquiry)) {
    if (!recovered(subject.trial)) continue;
    if (run.fault != model::Fault::once) {
      inquiry.note("State is compared only under --fault once.");
      continue;
    }
    bool is_judged = false;
    if (run.values != model::Values::all) {
      inquiry.note("State cannot be judged, since values were not computed. Use --values all.");
    } else if (const model::Control* clean = steady_clean_run(inquiry, subject.handler)) {
      is_judged = StateJudge(inquiry, subject, *clean, lasting).judge();
      incomparable += is_judged ? 0 : 1;
    }
    if (!is_judged) inquiry.leave_unjudged();
  }
  if (incomparable > 0) {
    inquiry.note(fmt::format(
        "In {} that recovered, state was not judged: no optimizer step followed and no model was "
        "left at the exit, or the clean run does not make that allocation inside the handler's "
        "try.",
        model::counted(incomparable, "trial")));
  }
}

}  // namespace oomfuzz::oracles
