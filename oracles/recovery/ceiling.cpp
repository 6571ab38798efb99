// What shows only under a memory ceiling: a search that does not search, and a smaller retry that
// fails for what the failed attempt still holds.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "model/wording.h"
#include "oracles/recovery/choice.h"
#include "oracles/recovery/leaves.h"
#include "oracles/recovery/recovery.h"

namespace oomfuzz::oracles {
namespace {

using model::Feed;
using model::Result;
using model::Trial;

// The scope that had the fault, if it yields a whole number and has not redone its work.
const Result* search_in(const Guarded& guarded) {
  for (const Result& own : guarded.subject.trial.aftermath.results) {
    const Result* usual = own.has_fault && own.scope != model::Scope::statement && !own.raised
                              ? result_around(guarded.survey.aftermath, own, guarded.subject.nth)
                              : nullptr;
    if (usual == nullptr) continue;
    const auto is_size = [](const model::Value& leaf) {
      return leaf.form == model::Form::number && leaf.precision == 0 && leaf.shape.empty();
    };
    // One that has gone through all its data is no search, whatever it counts.
    const auto treatment = guarded
                               .work(feeds_in(guarded.survey.aftermath, *usual),
                                     feeds_in(guarded.subject.trial.aftermath, own))
                               .treatment;
    const bool has_size = std::any_of(usual->leaves->begin(), usual->leaves->end(), is_size);
    if (has_size && treatment != model::Treatment::redone) return &own;
  }
  return nullptr;
}

bool yields(const Result& search, std::size_t size) {
  return std::any_of(search.leaves->begin(), search.leaves->end(), [&](const model::Value& leaf) {
    return leaf.numbers == std::vector{static_cast<float>(size)};
  });
}

void judge_search(Inquiry& inquiry, const Guarded& guarded) {
  const Trial& trial = guarded.subject.trial;
  const Result* search = search_in(guarded);
  const Feed* first = guarded.in_flight();
  if (search == nullptr || first == nullptr) return;
  const Feeds attempts = feeds_in(trial.aftermath, *search);
  const Feeds uses = feeds_between(trial.aftermath, search->end_feed, INT_MAX);
  if (uses.empty() || !(uses[0].model == first->model || yields(*search, uses[0].rows.size())))
    return;
  // A search may call the parts of the model that is then used.
  const auto size_of = [&](const Feed& feed) {
    return uses[0].model == first->model ? feed.elements : std::ssize(feed.rows);
  };
  const auto find = [&](const char* cause, const std::string& what) {
    inquiry.find(guarded.subject.key(model::Kind::wrong_result, cause), model::Severity::error,
                 &trial, fmt::format("{}{} {}.", guarded.subject.opening(), search->title, what));
  };
  const bool are_alike = std::all_of(attempts.begin(), attempts.end(), [&](const Feed& feed) {
    return feed.interrupted && feed.rows == first->rows;
  });
  if (attempts.size() >= 2 && are_alike && size_of(uses[0]) < size_of(*first)) {
    return find("search",
                fmt::format("tries a batch of {} rows {} times and never a smaller one, and "
                            "the program then goes on with {}",
                            first->rows.size(), attempts.size() + 1, uses[0].rows.size()));
  }
  std::int64_t too_large = size_of(*first);
  std::int64_t fits = 0;
  for (const Feed& feed : attempts) {
    if (feed.model != first->model) continue;
    if (feed.interrupted) too_large = std::min(too_large, size_of(feed));
    if (!feed.interrupted) fits = std::max(fits, size_of(feed));
  }
  for (const Feed& feed : guarded.survey.aftermath.feeds) {
    if (feed.model == first->model && feed.last < guarded.entry.first)
      fits = std::max(fits, size_of(feed));
  }
  const bool is_untried = fits > 0 && size_of(uses[0]) > fits;
  const bool is_varied =
      std::any_of(attempts.begin(), attempts.end(),
                  [&](const Feed& feed) { return size_of(feed) != size_of(*first); }) ||
      attempts.empty();
  if (is_varied && trial.outcome == model::Outcome::raised && uses.size() == 1 &&
      uses[0].interrupted && (size_of(uses[0]) >= too_large || is_untried) &&
      !guarded.entry.steps) {
    find("search", fmt::format("settles on a batch of {} rows, {}, and the program then runs out "
                               "of memory",
                               uses[0].rows.size(),
                               size_of(uses[0]) >= too_large
                                   ? "though it has seen that one of that size does not fit"
                                   : "which is larger than any that it has seen to fit"));
  }
}

// The blocks of the failed attempt that the program's variables hold at the retry, other than
// those that the clean run never frees.
std::vector<std::int64_t> held_in(const model::Run& run, const Guarded& guarded) {
  std::vector<std::int64_t> blocks;
  for (const model::Held& block : guarded.subject.trial.aftermath.at_retry) {
    if (block.holder != model::Holder::program || block.nth < guarded.entry.first ||
        block.nth > guarded.subject.nth || !run.evidence.points.at(block.nth - 1).freed_after) {
      continue;
    }
    blocks.push_back(block.nth);
  }
  return blocks;
}

// Each candidate is run under its own ceiling twice: as it is, and with what it holds forgiven.
void judge_held(Inquiry& inquiry, const Guarded& guarded, const std::vector<std::int64_t>& held) {
  const Subject& subject = guarded.subject;
  model::TrialKey key = subject.trial.key;
  key.fault = model::Fault::pressure;
  const Trial* tight = inquiry.trial(key);
  const auto fits = [](const Trial& trial) {
    return !trial.aftermath.feeds.empty() && !trial.aftermath.feeds[0].interrupted;
  };
  if (tight == nullptr || tight->aftermath.feeds.empty() || fits(*tight)) return;
  key.forgiven = held;
  const Trial* freed = inquiry.trial(key);
  if (freed == nullptr || !fits(*freed) ||
      freed->aftermath.feeds[0].elements != tight->aftermath.feeds[0].elements) {
    return;
  }
  std::int64_t bytes = 0;
  std::set<std::string> holders;
  for (const model::Held& block : subject.trial.aftermath.at_retry) {
    if (std::count(held.begin(), held.end(), block.nth) == 0) continue;
    bytes += block.bytes;
    if (!block.name.empty()) holders.insert(block.name);
  }
  inquiry.find(
      subject.key(model::Kind::leak, "variable"), model::Severity::error, tight,
      fmt::format(
          "{}and memory stayed short, a smaller retry, of {} rows, runs out too. It would fit "
          "if {} of the failed attempt were not still held by {}. Set that to None in the "
          "handler.",
          subject.opening(), tight->aftermath.feeds[0].rows.size(), model::size_in_words(bytes),
          holders.empty() ? "the program" : fmt::to_string(fmt::join(holders, " and "))));
}

}  // namespace

void judge_ceilings(Inquiry& inquiry) {
  const model::Run& run = inquiry.run();
  for (const Subject& subject : with_added_faults(inquiry)) {
    if (subject.trial.key.fault != model::Fault::pressure) continue;
    if (const auto guarded = guarded_by(inquiry, subject)) judge_search(inquiry, *guarded);
  }
  if (!run.spec.adds_faults && run.spec.fault != model::Fault::pressure) return;
  for (const Subject& subject : subjects_of(inquiry, model::Fault::once)) {
    const auto guarded = guarded_by(inquiry, subject);
    if (!guarded || !guarded->has_smaller_retry() || !inquiry.ruling(subject.trial).holds_much)
      continue;
    judge_held(inquiry, *guarded, held_in(run, *guarded));
  }
}

}  // namespace oomfuzz::oracles
