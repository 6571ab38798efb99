#include "oracles/recovery/clean_state.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include "oracles/recovery/references.h"

namespace oomfuzz::oracles {

using model::Trial;

const model::Control* steady_clean_run(Inquiry& inquiry, const Subject& subject,
                                       std::optional<Measures>& measures) {
  const model::Control* clean = inquiry.control({});
  const model::Control* again = inquiry.control({.survey = subject.handler.statement()});
  const model::Control* reseeded = inquiry.control({.seed = 1});
  if (clean == nullptr || again == nullptr || reseeded == nullptr) return nullptr;
  Ruling& ruling = inquiry.ruling(subject.trial);
  const bool needs_seeds = compare_runs(*reseeded, *clean).has_value();
  auto difference = compare_runs(*again, *clean);
  // Two runs that share their set-up do not show whether that goes the same way each time.
  if (!difference && needs_seeds && clean->shares_set_up && again->shares_set_up) {
    const model::Control* anew = inquiry.control({.repeat = true});
    if (anew == nullptr) return nullptr;
    difference = compare_runs(*anew, *clean);
  }
  if (difference || clean->failed || again->failed) {
    inquiry.note(
        fmt::format("State cannot be judged: with no fault, and its seeds pinned, the program "
                    "differs from itself ({}).",
                    difference ? difference->in_words("the first run") : "one run failed"));
    ruling.why_not = "with no fault, the program differs from itself";
    return nullptr;
  }
  if (needs_seeds) {
    inquiry.note(
        "The program differs from run to run, so its seeds were pinned: those of PyTorch, NumPy "
        "and Python.");
  }
  if (!measures) measures.emplace(*clean, *again);
  if (!clean->aftermath.failed_probe) return clean;
  ruling.why_not = "its state could not be read: " + *clean->aftermath.failed_probe;
  return nullptr;
}

bool CleanState::has_updates() const {
  const auto& all = clean_.aftermath.observations;
  return std::any_of(all.begin(), all.end(), std::not_fn(&model::Observation::at_exit));
}

Yardstick CleanState::yardstick(const Trial& trial) const {
  const auto& all = clean_.aftermath.observations;
  const model::Entry* entry = entry_of(inquiry_, subject_.handler, subject_.nth);
  const std::int64_t first = entry != nullptr && entry->steps < 2 ? entry->first : subject_.nth;
  const int step = inquiry_.run().evidence.points.at(first - 1).truth.step;
  const std::size_t earlier = all.size() - observations_after(clean_, step, first).size();
  return {trial.aftermath.half_precision || clean_.aftermath.half_precision, 1, &measures_,
          earlier > 0 ? all[earlier - 1].state.get() : nullptr};
}

StateComparison CleanState::against(const Trial& trial, const Trial& other) const {
  return compare_state(trial.aftermath.observations, other.aftermath.observations,
                       yardstick(other.aftermath.half_precision ? other : trial));
}

StateComparison CleanState::against(const Trial& trial, const model::Control& other) const {
  return compare_state(trial.aftermath.observations,
                       observations_after(other, subject_.truth.step, subject_.nth),
                       yardstick(trial));
}

bool CleanState::matches_any(const Trial& trial, const std::vector<const Trial*>& others) const {
  return std::any_of(others.begin(), others.end(),
                     [&](const Trial* other) { return against(trial, *other).matches(); });
}

bool CleanState::finds_changed_weight(const Guarded& guarded) {
  const auto difference =
      guarded.feeds().empty() ? std::nullopt : changed_weight(subject_.trial, clean_);
  if (!difference) return false;
  const model::Control* rewound = inquiry_.control({.rewind = guarded.rewind()});
  if (rewound == nullptr) return true;
  // The try may have built the model, of random numbers. And a buffer counts only where the clean
  // run undoes what the entry does to it.
  if (difference->part == model::Part::buffer
          ? !rewound->aftermath.rewound.advanced || compare_runs(*rewound, clean_)
          : rewound->aftermath.rewound.drew) {
    return false;
  }
  inquiry_.find(
      subject_.key(model::Kind::wrong_state, "weights"), model::Severity::error, &subject_.trial,
      fmt::format("{}the model is changed, though nothing trains it, and so is every later "
                  "call: {}.",
                  subject_.opening(), difference->in_words("the clean run")));
  return true;
}

// Training can also shrink a difference, so the states must agree to the bit, or to a tenth of the
// tolerance where the kernels give other bits in each run.
bool CleanState::is_restored_later(const Guarded& guarded, const Trial& reference) {
  constexpr int long_run = 40;
  model::Rewind rewind = guarded.rewind();
  rewind.steps = long_run;
  const Trial* own = rewinding(inquiry_, subject_.trial, rewind);
  const Trial* other = rewinding(inquiry_, reference, rewind);
  if (own == nullptr || other == nullptr || own->outcome != model::Outcome::recovered) return false;
  const auto trained = [](const model::Observation& each) {
    return !each.at_exit && each.state && !each.state->empty();
  };
  const auto& ours = own->aftermath.observations;
  const auto& theirs = other->aftermath.observations;
  const auto last = std::find_if(ours.rbegin(), ours.rend(), trained);
  if (last == ours.rend()) return false;
  const bool half = own->aftermath.half_precision;
  const bool is_noisy =
      compare_state(clean_.aftermath.observations, guarded.survey.aftermath.observations, {half, 0})
          .difference.has_value();
  return std::any_of(theirs.begin(), theirs.end(), [&](const model::Observation& each) {
    return trained(each) && each.state->size() == last->state->size() &&
           compare_state({&*last, 1}, {&each, 1}, {half, is_noisy ? 0.1 : 0}).matches();
  });
}

}  // namespace oomfuzz::oracles
