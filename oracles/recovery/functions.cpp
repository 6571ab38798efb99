// The updates and the memory of a C++ function, whose `try` statements cannot be seen.
//
// Nothing of the program's own runs within one backward or one step(). So all failures in one of
// those must end alike, whatever the handler is.
#include <fmt/format.h>

#include <climits>

#include "model/wording.h"
#include "oracles/recovery/choice.h"
#include "oracles/recovery/difference.h"
#include "oracles/recovery/recovery.h"
#include "oracles/recovery/subject.h"

namespace oomfuzz::oracles {
namespace {

using model::Phase;
using model::Trial;

// The first point of the same phase in the same micro-batch, or for that one itself the next.
std::optional<std::int64_t> neighbour_of(const model::Evidence& evidence, const Subject& subject) {
  const auto is_alike = [&](std::int64_t nth) {
    if (!evidence.has_point(nth)) return false;
    const model::Truth& truth = evidence.points[nth - 1].truth;
    return truth.phase == subject.truth.phase && truth.step == subject.truth.step &&
           truth.micro_batch == subject.truth.micro_batch;
  };
  std::int64_t first = subject.nth;
  while (is_alike(first - 1)) --first;
  if (first < subject.nth) return first;
  return is_alike(first + 1) ? std::optional(first + 1) : std::nullopt;
}

void judge_updates(Inquiry& inquiry, const Subject& subject) {
  const model::Aftermath& seen = subject.trial.aftermath;
  Ruling& ruling = inquiry.ruling(subject.trial);
  const auto settle = [&](model::Treatment treatment) {
    ruling.treatment = treatment;
    ruling.compared.insert(model::Aspect::updates);
  };
  ruling.why_not = "no optimizer step follows the fault, and the function checks nothing";
  if (seen.observations.empty()) return;
  ruling.why_not = awaited;
  const model::Control* clean = inquiry.control({});
  const model::Control* again = inquiry.control({.repeat = true});
  if (clean == nullptr || again == nullptr) return;
  ruling.why_not = "with no fault, the program differs from itself";
  if (compare_runs(*again, *clean)) return;
  const Measures measures(*clean, *again);
  const Yardstick yardstick{seen.half_precision, 1, &measures};
  const Observations usual = observations_after(*clean, subject.truth.step, subject.nth);
  if (compare_state(seen.observations, usual, yardstick).matches())
    return settle(model::Treatment::redone);

  ruling.why_not = "its weights differ from the clean run's, and no like failure ends the same";
  model::TrialKey key = subject.trial.key;
  key.nth = neighbour_of(inquiry.run().evidence, subject);
  const Trial* other = key.nth ? inquiry.trial(key) : nullptr;
  if (other == nullptr || other->outcome != model::Outcome::recovered) return;
  const auto comparison =
      compare_state(seen.observations, other->aftermath.observations, yardstick);
  if (comparison.matches()) return settle(model::Treatment::dropped);
  const Phase phase = subject.truth.phase;
  if (!comparison.difference || key.nth > subject.nth ||
      (phase != Phase::backward && phase != Phase::optimizer_step)) {
    return;
  }
  inquiry.find(
      subject.key(model::Kind::wrong_state, name_of(phase)), model::Severity::error, &subject.trial,
      fmt::format("{}{}. (The reference fails the first allocation of the same {}. Parameters "
                  "are numbered as the backward reaches them.)",
                  subject.opening(), comparison.difference->in_words("the reference"),
                  name_of(phase)));
}

void judge_memory(Inquiry& inquiry, const Subject& subject) {
  constexpr std::int64_t least_bytes = 4096;
  const model::Evidence& evidence = inquiry.run().evidence;
  const model::Aftermath& seen = subject.trial.aftermath;
  if (seen.for_good.empty()) return;
  inquiry.ruling(subject.trial).compared.insert(model::Aspect::memory);
  std::int64_t total = 0;
  for (const model::Held& block : seen.for_good) {
    if (block.nth > subject.nth || !evidence.has_point(block.nth)) continue;
    const model::Point& point = evidence.points[block.nth - 1];
    // The clean run frees it within its own step.
    if (point.truth.phase == Phase::forward && point.truth.step == subject.truth.step &&
        point.freed_in_step.value_or(INT_MAX) <= point.truth.step) {
      total += block.bytes;
    }
  }
  if (total <= least_bytes) return;
  inquiry.find(subject.key(model::Kind::leak, "for_good"), model::Severity::error, &subject.trial,
               fmt::format("{}{} of the failed attempt is still alive two steps later.",
                           subject.opening(), model::size_in_words(total)),
               static_cast<double>(total));
}

}  // namespace

void judge_functions(Inquiry& inquiry) {
  if (!inquiry.run().spec.is_function) return;
  for (const Subject& subject : subjects_of(inquiry)) {
    if (subject.trial.outcome != model::Outcome::recovered || inquiry.is_wrong(subject.trial))
      continue;
    if (subject.trial.key.fault != model::Fault::once) {
      inquiry.ruling(subject.trial).why_not = "updates are compared only under --fault once";
      continue;
    }
    judge_updates(inquiry, subject);
    judge_memory(inquiry, subject);
  }
}

}  // namespace oomfuzz::oracles
