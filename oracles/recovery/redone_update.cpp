#include "oracles/recovery/redone_update.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "model/wording.h"
#include "oracles/recovery/references.h"

namespace oomfuzz::oracles {
namespace {

using model::Observation;
using model::Trial;

// Of the update that the observation follows.
Feeds feeds_before(const model::Aftermath& seen, const Observation& observation) {
  const int first = &observation == seen.observations.data() ? 0 : (&observation - 1)->feeds;
  return feeds_between(seen, first, observation.feeds);
}

std::int64_t samples_in(Feeds feeds) {
  std::int64_t samples = 0;
  const model::Feed* first = nullptr;
  for (const model::Feed& feed : feeds) {
    if (!feed.with_gradients || feed.interrupted) continue;
    if (first == nullptr) first = &feed;
    if (feed.model == first->model) samples += std::ssize(feed.rows);
  }
  return samples;
}

// Whether the loss sets the rows of a batch against each other, as a contrastive or a normalised
// one does. The parts of such a batch do not add up to the whole.
bool mixes_rows(const model::Run& run, const Guarded& guarded) {
  constexpr std::array mixing{"matmul", "mm",  "bmm",  "einsum", "cdist",   "pdist",   "std",
                              "var",    "cov", "sort", "topk",   "argsort", "corrcoef"};
  const Feeds feeds = guarded.feeds();
  for (auto nth = guarded.entry.first; nth <= guarded.entry.last && run.evidence.has_point(nth);
       ++nth) {
    const model::Truth& truth = run.evidence.points[nth - 1].truth;
    const bool is_in_model = std::any_of(feeds.begin(), feeds.end(), [&](const model::Feed& feed) {
      return feed.first <= nth && nth <= feed.last;
    });
    if (truth.phase != model::Phase::forward || (is_in_model && truth.module != "")) continue;
    if (std::any_of(mixing.begin(), mixing.end(),
                    [&](const std::string& name) { return truth.op == "aten::" + name; })) {
      return true;
    }
  }
  return false;
}

// A GAN that skips one player's turn feeds the same models for the other's.
bool updates_the_same(const Observation& own, const Observation& usual) {
  const auto trained = [](const Observation& seen) {
    std::set<std::string> owners;
    for (const model::Sketch& sketch : seen.state ? *seen.state : model::State()) {
      if (sketch.part == model::Part::gradient) owners.insert(sketch.owner);
    }
    return owners;
  };
  const auto ours = trained(own);
  return ours.empty() || ours == trained(usual);
}

// Then a skip cannot be told from a retry, nor a retry from a return to the start of the entry.
bool repeats_its_data(const Guarded& guarded, const Observation& next) {
  const model::Aftermath& clean = guarded.survey.aftermath;
  const auto rows_of = [&](const Observation& each) {
    const Feeds feeds = feeds_before(clean, each);
    const auto first =
        std::find_if(feeds.begin(), feeds.end(), std::mem_fn(&model::Feed::with_gradients));
    return first == feeds.end() ? std::vector<std::uint64_t>() : first->rows;
  };
  return std::any_of(clean.observations.begin(), clean.observations.end(), [&](const auto& each) {
    const bool is_earlier_in_entry = &each < &next && each.nth >= guarded.entry.first;
    return (is_earlier_in_entry || &each == &next - 1 || &each == &next + 1) &&
           rows_of(each) == rows_of(next);
  });
}

// A skip or a return to an earlier step, on the same data, gives the gradients of some clean step.
bool has_gradients_of_no_step(const Guarded& guarded, const Observation& next,
                              const Yardstick& yardstick) {
  const Observations own = Observations(guarded.subject.trial.aftermath.observations).first(1);
  return std::ranges::all_of(guarded.survey.aftermath.observations, [&](const Observation& each) {
    if (each.at_exit || &each > &next + 1) return true;
    const auto difference = compare_state(own, {&each, 1}, yardstick).difference;
    return difference && difference->part == model::Part::gradient;
  });
}

StateComparison first_updates(const Trial& trial, const model::Control& clean,
                              const Subject& subject, const Yardstick& yardstick) {
  const Observations own = trial.aftermath.observations;
  return compare_state(own.first(std::min<std::size_t>(own.size(), 1)),
                       observations_after(clean, subject.truth.step, subject.nth), yardstick);
}

}  // namespace

Work work_of_update(const Guarded& guarded) {
  const model::Aftermath& seen = guarded.subject.trial.aftermath;
  const Observations next =
      observations_after(guarded.survey, guarded.subject.truth.step, guarded.subject.nth);
  if (seen.observations.empty() || next.empty() || seen.observations[0].at_exit || next[0].at_exit)
    return {};
  const Feeds usual = feeds_before(guarded.survey.aftermath, next[0]);
  const Feeds after = feeds_before(seen, seen.observations[0]);
  Work work = guarded.work(usual, after);
  // Rows that are regrouped into other updates are changed work.
  std::set<std::uint64_t> own;
  for (const model::Feed& feed : usual) own.insert(feed.rows.begin(), feed.rows.end());
  const bool has_more = std::any_of(after.begin(), after.end(), [&](const model::Feed& feed) {
    return guarded.is_later_work(feed) && !own.contains(feed.rows[0]);
  });
  if (work.treatment == model::Treatment::redone &&
      !updates_the_same(seen.observations[0], next[0]))
    work.treatment = model::Treatment::dropped;
  if (work.treatment == model::Treatment::redone &&
      (has_more || samples_in(after) > samples_in(usual) || seen.observations[0].rebuilt ||
       seen.observations[0].dropped_optimizer || after.empty())) {
    work.treatment = model::Treatment::changed;
  }
  return work;
}

Redo judge_redone_update(Inquiry& inquiry, const Guarded& guarded, Yardstick yardstick) {
  const Subject& subject = guarded.subject;
  const Work work = work_of_update(guarded);
  if (!guarded.trains() || work.treatment != model::Treatment::redone) return Redo::not_redone;
  yardstick.causes_only = true;
  yardstick.half_precision |= work.coarse;
  StateComparison comparison = first_updates(subject.trial, guarded.survey, subject, yardstick);
  if (!comparison.difference) return comparison.matches() ? Redo::right : Redo::not_redone;

  model::Rewind rewind = guarded.rewind();
  const model::Control* rewound = inquiry.control({.rewind = rewind});
  if (rewound == nullptr) return Redo::awaited;
  const bool varies_fairly = rewound->aftermath.rewound.any();
  if (varies_fairly) {
    rewind.calm = true;
    const Trial* own = rewinding(inquiry, subject.trial, rewind);
    const model::Control* calm = inquiry.control({.rewind = rewind});
    if (own == nullptr || calm == nullptr) return Redo::awaited;
    comparison = first_updates(*own, *calm, subject, yardstick);
    if (comparison.matches()) return Redo::right;
  }
  const Observation& next = observations_after(guarded.survey, subject.truth.step, subject.nth)[0];
  const bool is_sure = !varies_fairly &&
                       (!repeats_its_data(guarded, next) ||
                        (!work.regrouped && has_gradients_of_no_step(guarded, next, yardstick))) &&
                       !(work.regrouped && mixes_rows(inquiry.run(), guarded));
  if (!comparison.difference || !(comparison.difference->is_multiple || is_sure)) {
    inquiry.note(
        fmt::format("The handler at {} redoes work whose update depends on random numbers or on "
                    "how the batch is "
                    "cut. It was compared with other failures, and not with the clean run.",
                    model::without_folder(subject.handler.clause)));
    return Redo::left_out;
  }
  const bool is_unweighted = work.regrouped && comparison.difference->is_multiple;
  inquiry.find(
      subject.key(model::Kind::wrong_state, "redone"), model::Severity::error, &subject.trial,
      fmt::format("{}the same samples give another update: {}.{}", subject.opening(),
                  comparison.difference->in_words("the clean run"),
                  is_unweighted ? " Weight each part's loss by its share of the batch." : ""),
      (comparison.difference->is_multiple ? 1 : 0) - (subject.trial.added ? 2 : 0));
  return Redo::wrong;
}

void note_other_samples(Inquiry& inquiry, const Guarded& guarded) {
  const Subject& subject = guarded.subject;
  const model::Aftermath& seen = subject.trial.aftermath;
  const model::Aftermath& clean = guarded.survey.aftermath;
  if (seen.observations.size() < 2 || seen.observations[1].at_exit) return;
  const std::int64_t now = samples_in(feeds_before(seen, seen.observations[1]));
  std::int64_t usual = 0;
  for (const Observation& each : clean.observations) {
    const std::int64_t samples = samples_in(feeds_before(clean, each));
    if (samples == now) return;
    usual = std::max(usual, samples);
  }
  if (now == 0 || usual == 0 || samples_in(feeds_before(seen, seen.observations[0])) != now) return;
  const model::Feed* failed = guarded.in_flight();
  const bool was_evaluating =
      failed != nullptr && !failed->with_gradients && subject.truth.phase == model::Phase::forward;
  inquiry.find(
      subject.key(model::Kind::wrong_state, "other_samples"), model::Severity::note, &subject.trial,
      fmt::format("{}each step has {}, and {} in the clean run.{}", subject.opening(),
                  model::counted(now, "sample"), usual,
                  was_evaluating ? " That OOM came in a forward with no gradients, as in an "
                                   "evaluation, and not in a training batch."
                                 : ""),
      was_evaluating ? 1 : 0);
}

}  // namespace oomfuzz::oracles
