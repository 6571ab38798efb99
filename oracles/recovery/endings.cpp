// A program that reports success with its work undone, or that never ends.
#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "model/wording.h"
#include "oracles/recovery/choice.h"
#include "oracles/recovery/leaves.h"
#include "oracles/recovery/recovery.h"
#include "oracles/recovery/references.h"

namespace oomfuzz::oracles {
namespace {

using model::Kind;
using model::Outcome;
using model::Severity;
using model::Trial;

// Whether to give up when memory stays short is a matter of policy, unless the user asks about it.
Severity severity_of(const Trial& trial) { return trial.added ? Severity::note : Severity::error; }

bool quits(const Trial& trial) {
  const model::Aftermath& seen = trial.aftermath;
  return trial.outcome == Outcome::recovered && seen.exited && seen.steps == 0 &&
         std::all_of(seen.feeds.begin(), seen.feeds.end(), std::mem_fn(&model::Feed::interrupted));
}

// Such a search is meant to end at the first size that does not fit.
bool is_growing(const model::Run& run, const Guarded& guarded) {
  std::vector<std::int64_t> sizes;
  for (const model::Entry& entry : guarded.survey.entries) {
    for (const model::Feed& feed : feeds_in(guarded.survey, entry)) sizes.push_back(feed.elements);
    if (!guarded.feeds().empty()) continue;
    std::int64_t largest = 0;
    for (auto nth = entry.first; nth <= entry.last && run.evidence.has_point(nth); ++nth) {
      const model::Point& point = run.evidence.points[nth - 1];
      if (point.freed_after || entry.last >= std::ssize(run.evidence.points))
        largest = std::max(largest, point.bytes);
    }
    if (largest > 0) sizes.push_back(largest);
  }
  // Each size may be run several times.
  sizes.erase(std::unique(sizes.begin(), sizes.end()), sizes.end());
  std::size_t rises = 0;
  for (std::size_t i = 1; i < sizes.size(); ++i) rises += sizes[i] > sizes[i - 1] ? 1 : 0;
  return rises > 0 && 3 * rises >= 2 * (sizes.size() - 1) && (rises > 1 || sizes.size() == 2);
}

// What is left undone, beyond the batch that failed.
std::optional<std::string> lost_work(Inquiry& inquiry, const Guarded& guarded) {
  const Subject& subject = guarded.subject;
  const model::Aftermath& clean = guarded.survey.aftermath;
  const int done = subject.truth.step;
  const bool lasts = model::lasts(subject.trial.key.fault);
  if (clean.steps - done >= (done == 0 && lasts ? 1 : 2))
    return done == 0 ? "nothing trained" : "nothing more trained";
  if (clean.steps > 0) return std::nullopt;
  const auto& entries = guarded.survey.entries;
  if (std::count_if(entries.begin(), entries.end(),
                    [&](const model::Entry& it) { return it.first > guarded.entry.last; }) >= 2 &&
      !guarded.feeds().empty()) {
    // A server that turns each request down has still answered them.
    const auto& seen = subject.trial.aftermath.results;
    const bool goes_on =
        std::any_of(seen.begin(), seen.end(), [](auto& it) { return !it.has_fault; });
    return goes_on ? std::nullopt : std::optional("the rest of its work undone");
  }
  // One try around all the program's work, which returns nothing to tell of the failure.
  const bool returns = std::any_of(clean.results.begin(), clean.results.end(), [](auto& it) {
    return it.scope != model::Scope::file &&
           std::any_of(it.leaves->begin(), it.leaves->end(),
                       [](auto& leaf) { return leaf.form != model::Form::other; });
  });
  const auto later = std::count_if(clean.feeds.begin(), clean.feeds.end(),
                                   [&](const model::Feed& it) { return it.first > subject.nth; });
  if (entries.size() == 1 && later >= 2 && !returns &&
      inquiry.run().evidence.values == model::Values::all)
    return "the rest of its work undone";
  return std::nullopt;
}

// The end of the data looks the same, so the handler must also quit when it is first entered.
bool always_quits(Inquiry& inquiry, const Guarded& guarded) {
  const model::Entry& first = guarded.survey.entries.front();
  if (&first == &guarded.entry || model::lasts(guarded.subject.trial.key.fault)) return true;
  const Trial* other = first_caught(inquiry, guarded.subject, first.first,
                                    std::min(first.last, std::ssize(inquiry.run().evidence.points)),
                                    [](const Trial&) { return true; })
                           .found;
  return other != nullptr && quits(*other);
}

void judge_swallowing(Inquiry& inquiry, const Subject& subject) {
  const Trial& trial = subject.trial;
  const model::Fault fault = trial.key.fault;
  if ((fault != model::Fault::persistent && fault != model::Fault::once) || !quits(trial) ||
      (fault == model::Fault::once && !trial.aftermath.watched_results)) {
    return;
  }
  const auto guarded = guarded_by(inquiry, subject);
  const auto lost = guarded ? lost_work(inquiry, *guarded) : std::nullopt;
  if (!guarded || !lost) return;
  inquiry.ruling(trial).compared.insert(model::Aspect::ending);
  if (is_growing(inquiry.run(), *guarded)) {
    inquiry.ruling(trial).treatment = model::Treatment::dropped;
    return;
  }
  if (!always_quits(inquiry, *guarded)) return;
  inquiry.find(
      subject.key(Kind::swallowed, "exit_0"), severity_of(trial), &trial,
      fmt::format("{}the program exits with status 0 and {}. {}", subject.opening(), *lost,
                  trial.aftermath.failures > 0
                      ? "Count the failures, and raise or exit with another status if there "
                        "are too many."
                      : "Raise the error again, or exit with another status."));
}

// It may go on to evaluate or to save. But it trains no more, where after an earlier failure of the
// same entry it does.
void judge_early_end(Inquiry& inquiry, const Subject& subject) {
  const Trial& trial = subject.trial;
  const model::Aftermath& seen = trial.aftermath;
  if (trial.key.fault != model::Fault::once || trial.outcome != Outcome::recovered ||
      !seen.exited || seen.steps > 0 || quits(trial) ||
      std::ranges::any_of(seen.feeds, &model::Feed::with_gradients)) {
    return;
  }
  const auto guarded = guarded_by(inquiry, subject);
  if (!guarded || guarded->entry.steps < 2 ||
      guarded->survey.aftermath.steps - subject.truth.step < 2)
    return;
  const model::Entry& entry = guarded->entry;
  const int first_step = inquiry.run().evidence.points.at(entry.first - 1).truth.step;
  const int left = first_step + entry.steps - subject.truth.step;
  const Trial* earlier = left < 2 ? nullptr : reference_of(inquiry, subject, entry).found;
  if (earlier == nullptr || earlier->key.nth > subject.nth || earlier->aftermath.steps == 0) return;
  inquiry.find(
      subject.key(Kind::swallowed, "exit_0"), Severity::error, &trial,
      fmt::format("{}the program trains no more and exits with status 0, though {} steps of "
                  "the try were left. After an earlier OOM in the same try it trains again. "
                  "Take the work for done only once all of it is.",
                  subject.opening(), left));
}

void judge_progress(Inquiry& inquiry, const Subject& subject) {
  const Trial& trial = subject.trial;
  const bool waits = trial.added && model::lasts(trial.key.fault) && trial.outcome == Outcome::hung;
  if (!trial.aftermath.endless && !waits) return;
  // One that waits may not be trying at all.
  const std::string what =
      waits ? fmt::format(
                  "the program {}, after {}. It should raise if the memory does not come back.",
                  trial.aftermath.blocked ? "waits for ever" : "had not ended at the timeout",
                  model::counted(trial.aftermath.failures, "further OOM"))
            : fmt::format(
                  "the program failed {} more times with no step between, and showed no sign of "
                  "giving up. Limit the attempts, and then raise.",
                  model::most_failures);
  inquiry.find(subject.key(Kind::no_progress, "endless"), severity_of(trial), &trial,
               subject.opening() + what);
}

}  // namespace

void judge_endings(Inquiry& inquiry) {
  for (const Subject& subject : with_added_faults(inquiry)) {
    inquiry.is_cut_off(subject.trial, [&] {
      judge_swallowing(inquiry, subject);
      judge_early_end(inquiry, subject);
    });
    judge_progress(inquiry, subject);
  }
}

}  // namespace oomfuzz::oracles
