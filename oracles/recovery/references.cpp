#include "oracles/recovery/references.h"

#include <algorithm>

namespace oomfuzz::oracles {

using model::Phase;

Search first_caught(Inquiry& inquiry, const Subject& subject, std::int64_t first, std::int64_t last,
                    bool (*suits)(const model::Trial&)) {
  // Each takes a round of its own, so after a few it takes longer strides.
  constexpr int single_steps = 8;
  std::int64_t stride = 1;
  model::TrialKey key = subject.trial.key;
  for (std::int64_t nth = first, misses = 0; nth <= last; nth += stride) {
    key.nth = nth;
    const model::Trial* candidate = inquiry.trial(key);
    if (candidate == nullptr) return {};
    const model::Handler* handler = handler_of(*candidate);
    if (handler != nullptr && handler->statement() != subject.handler.statement()) {
      const model::Entry* inner = entry_of(inquiry, *handler, nth);
      if (inner != nullptr && inner->last <= last) {
        nth = inner->last;
        stride = 1;
        continue;
      }
      if (inquiry.control({.survey = handler->statement()}) == nullptr) return {};
    } else if (handler != nullptr && candidate->fired && suits(*candidate)) {
      return {true, candidate};
    }
    if (++misses > single_steps) stride *= 2;
  }
  return {true};
}

Search reference_of(Inquiry& inquiry, const Subject& subject, const model::Entry& entry) {
  const auto recovers = [](const model::Trial& it) {
    return it.outcome == model::Outcome::recovered;
  };
  const Search earlier = first_caught(inquiry, subject, entry.first, subject.nth - 1, recovers);
  if (!earlier.is_over || earlier.found != nullptr) return earlier;
  const std::int64_t last = std::min(entry.last, std::ssize(inquiry.run().evidence.points));
  return first_caught(inquiry, subject, subject.nth + 1, last, recovers);
}

const model::Trial* rewinding(Inquiry& inquiry, const model::Trial& trial,
                              const model::Rewind& rewind) {
  model::TrialKey key = trial.key;
  key.rewind = rewind;
  return inquiry.trial(key);
}

std::set<std::int64_t> batch_starts(const model::Run& run, const Subject& subject,
                                    const model::Entry& entry) {
  std::set<std::int64_t> found;
  std::int64_t batch = 0;      // the first point of the forward that is under way
  std::int64_t own_batch = 0;  // of the last one, up to the subject, that has a backward
  bool after_backward = false;
  for (std::int64_t nth = entry.first; nth <= std::min(entry.last, std::ssize(run.evidence.points));
       ++nth) {
    const model::Truth& truth = run.evidence.points[nth - 1].truth;
    if (entry.steps > 1 && truth.step == subject.truth.step && found.empty()) found.insert(nth);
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
  while (own_batch < subject.nth &&
         run.evidence.points[own_batch - 1].truth.phase != Phase::forward)
    ++own_batch;
  if (run.evidence.points[own_batch - 1].truth.phase == Phase::forward) found.insert(own_batch);
  return found;
}

}  // namespace oomfuzz::oracles
