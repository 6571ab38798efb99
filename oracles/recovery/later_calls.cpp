// Work that had no fault must not be damaged: a later call that is given the same data as with no
// fault must not fail, and must return what it does then, or after any other failure of that entry.
#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "oracles/recovery/choice.h"
#include "oracles/recovery/leaves.h"
#include "oracles/recovery/recovery.h"
#include "oracles/recovery/references.h"

namespace oomfuzz::oracles {
namespace {

using model::Result;
using model::Treatment;
using model::Trial;

std::multiset<std::uint64_t> rows_in(Feeds feeds) {
  std::multiset<std::uint64_t> rows;
  for (const model::Feed& feed : feeds) {
    if (feed.model == feeds[0].model) rows.insert(feed.rows.begin(), feed.rows.end());
  }
  return rows;
}

// A run's calls of the same function as `like` that began after the one with the fault had ended.
std::vector<const Result*> calls_after(const model::Aftermath& seen, const Result& like) {
  std::vector<const Result*> calls;
  for (const Result* each = &like + 1; each != seen.results.data() + seen.results.size(); ++each) {
    if (each->place == like.place) calls.push_back(each);
  }
  return calls;
}

class LaterJudge {
 public:
  LaterJudge(Inquiry& inquiry, const Guarded& guarded, const Result& faulted, const Result& usual)
      : inquiry_(inquiry), guarded_(guarded), faulted_(faulted), usual_(usual) {}

  void judge() {
    const Trial& trial = guarded_.subject.trial;
    const model::Aftermath& clean = guarded_.survey.aftermath;
    const auto ours = calls_after(trial.aftermath, faulted_);
    const auto theirs = calls_after(clean, usual_);
    auto next = theirs.begin();
    for (std::size_t turn = 0; turn < ours.size(); ++turn) {
      const Result& own = *ours[turn];
      const auto rows = rows_in(feeds_in(trial.aftermath, own));
      const auto has_same_rows = [&](const Result* usual) {
        return rows == rows_in(feeds_in(clean, *usual));
      };
      // A retry by the caller is no later call, even if all calls are given the same.
      if (own.arguments == usual_.arguments && (rows.empty() || has_same_rows(&usual_))) continue;
      const auto found = std::find_if(next, theirs.end(), [&](const Result* usual) {
        return own.arguments == usual->arguments &&
               (own.arguments != 0 || (!rows.empty() && has_same_rows(usual)));
      });
      if (found == theirs.end() || own.raised || (*found)->raised) continue;
      next = found + 1;
      inquiry_.ruling(trial).compared.insert(model::Aspect::results);
      if (*own.leaves != *(*found)->leaves &&
          !judge_call(turn, own, **found, has_same_rows(*found)))
        return;
    }
  }

 private:
  // False if there is no more to learn.
  bool judge_call(std::size_t turn, const Result& own, const Result& usual, bool has_same_rows) {
    const Trial& trial = guarded_.subject.trial;
    const auto leaves = leaves_of(inquiry_, guarded_, usual);
    if (!leaves) return false;
    const Feeds feeds = feeds_in(trial.aftermath, own);
    const bool coarse = std::any_of(feeds.begin(), feeds.end(), std::mem_fn(&model::Feed::coarse));
    for (const Leaf& leaf : *leaves) {
      if (!leaf.is_result || !leaf.is_steady || !is_returned(leaf.usual)) continue;
      Mismatch mismatch = leaf.against(own, coarse);
      if (!mismatch || (coarse && leaf.usual.precision == 0)) continue;
      const model::Value* value = counterpart(leaf.usual, own);
      const auto inputs = input_counts(guarded_, usual);
      if (value != nullptr && !leaf.usual.shape.empty() && inputs.contains(leaf.usual.rows()) &&
          value->rows() > leaf.usual.rows()) {
        mismatch.words =
            fmt::format("it has {} rows for {} inputs", value->rows(), leaf.usual.rows());
      } else if (!has_same_rows || is_excused(turn, leaf, coarse)) {
        continue;
      }
      inquiry_.find(
          guarded_.subject.key(model::Kind::wrong_result, "later_call"), model::Severity::error,
          &trial,
          fmt::format("{}a later call, which had no OOM, is damaged. In it, {} differs "
                      "from the clean run's: {}.",
                      guarded_.subject.opening(), title_of(own, leaf.usual), mismatch.words));
      return false;
    }
    return true;
  }

  [[nodiscard]] const Result* call_in(const Trial* trial, std::size_t turn) const {
    const Result* faulted = trial != nullptr ? result_with_fault(*trial, faulted_) : nullptr;
    if (faulted == nullptr) return nullptr;
    const auto calls = calls_after(trial->aftermath, *faulted);
    return turn < calls.size() ? calls[turn] : nullptr;
  }

  // A program that remembers its calls goes on differently once one has been dropped or changed.
  // True also while that is not known.
  bool is_excused(std::size_t turn, const Leaf& leaf, bool coarse) {
    const Subject& subject = guarded_.subject;
    const Search search = reference_of(inquiry_, subject, guarded_.entry);
    const model::Control* rewound = inquiry_.control({.rewind = guarded_.rewind()});
    if (search.found == nullptr || rewound == nullptr) return true;
    const Trial* own = &subject.trial;
    const Trial* other = search.found;
    const bool varies_fairly = rewound->aftermath.rewound.any();
    if (varies_fairly) {
      own = rewinding(inquiry_, *own, guarded_.rewind());
      other = rewinding(inquiry_, *other, guarded_.rewind());
    }
    const Result* ours = call_in(own, turn);
    const Result* theirs = call_in(other, turn);
    if (ours == nullptr || theirs == nullptr || !leaf.against(*ours, coarse)) return true;
    const Work work = guarded_.work(feeds_in(guarded_.survey.aftermath, usual_),
                                    feeds_in(subject.trial.aftermath, faulted_));
    if (work.treatment == Treatment::redone && !varies_fairly && !work.regrouped) return false;
    const model::Value* value = counterpart(leaf.usual, *theirs);
    const bool keeps_progress = guarded_.feeds().size() > 1 && leaf.against(*theirs, coarse);
    return search.found->key.nth > subject.nth || value == nullptr || keeps_progress ||
           !Leaf{*value, true, true, leaf.spread}.against(*ours, coarse);
  }

  Inquiry& inquiry_;
  const Guarded& guarded_;
  const Result& faulted_;
  const Result& usual_;
};

// The program may catch this error too, and so never die of it.
void judge_failed_feeds(Inquiry& inquiry, const Guarded& guarded) {
  const auto& clean = guarded.survey.aftermath.feeds;
  if (std::any_of(clean.begin(), clean.end(), [](auto& feed) { return feed.error; })) return;
  for (const model::Feed& feed : guarded.subject.trial.aftermath.feeds) {
    if (!feed.error || !guarded.is_later_work(feed)) continue;
    return inquiry.find(guarded.subject.key(model::Kind::secondary_error,
                                            feed.error->substr(0, feed.error->find_first_of(" :"))),
                        model::Severity::error, &guarded.subject.trial,
                        fmt::format("{}a later call, which had no OOM, fails in its model ({}).",
                                    guarded.subject.opening(), *feed.error));
  }
}

}  // namespace

void judge_later_calls(Inquiry& inquiry) {
  for (const Subject& subject : subjects_of(inquiry)) {
    const Trial& trial = subject.trial;
    if (trial.key.fault != model::Fault::once || trial.outcome != model::Outcome::recovered)
      continue;
    const auto guarded = guarded_by(inquiry, subject);
    if (!guarded) continue;
    judge_failed_feeds(inquiry, *guarded);
    if (guarded->trains() || inquiry.run().evidence.values != model::Values::all ||
        inquiry.is_wrong(trial)) {
      continue;
    }
    for (const Result& own : trial.aftermath.results) {
      const bool counts = own.has_fault && own.scope == model::Scope::call;
      const Result* usual =
          counts ? result_around(guarded->survey.aftermath, own, subject.nth) : nullptr;
      if (usual != nullptr && !usual->trained)
        inquiry.is_cut_off(trial, [&] { LaterJudge(inquiry, *guarded, own, *usual).judge(); });
    }
  }
}

}  // namespace oomfuzz::oracles
