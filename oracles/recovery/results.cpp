// What leaves the call that had the fault. Work that was redone must give the clean run's result.
// Otherwise no row may be lost unseen, or take another's place, and where the fault landed must not
// matter.
#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "model/wording.h"
#include "oracles/recovery/choice.h"
#include "oracles/recovery/lists.h"
#include "oracles/recovery/peers.h"
#include "oracles/recovery/printed.h"
#include "oracles/recovery/recovery.h"
#include "oracles/recovery/references.h"
#include "oracles/recovery/scopes.h"

namespace oomfuzz::oracles {
namespace {

using model::Form;
using model::Result;
using model::Scope;
using model::Severity;
using model::Treatment;
using model::Trial;
using Kind = Mismatch::Kind;

std::int64_t amount_of(const model::Value& leaf) {
  const bool is_count = leaf.shape.empty() && leaf.form == Form::number && leaf.numbers.size() == 1;
  return is_count ? static_cast<std::int64_t>(std::clamp(leaf.numbers[0], 0.F, 1e9F)) : leaf.rows();
}

class ResultJudge {
 public:
  ResultJudge(Inquiry& inquiry, const Guarded& guarded)
      : inquiry_(inquiry), guarded_(guarded), subject_(guarded.subject), trial_(subject_.trial) {}

  void judge() {
    Ruling& ruling = inquiry_.ruling(trial_);
    auto pairs = pair_scopes(inquiry_, guarded_);
    if (!pairs) wait();
    if (pairs) pairs_ = std::move(*pairs);
    // An outer scope that comes out whole shows that its inner ones were only attempts.
    bool is_whole = false;
    for (auto pair = pairs_.rbegin(); pair != pairs_.rend() && !is_over_; ++pair) {
      const bool is_equal = (!is_whole || pair->is_redone()) && judge_scope(*pair);
      is_whole |= is_equal;
      if (ruling.needs_results) note_reunion(*pair, is_equal);
    }
    if (ruling.needs_results && !is_over_ && (!treatment_ || why_not_)) judge_by_output();
    if (has_result_) ruling.compared.insert(model::Aspect::results);
    if (!ruling.needs_results) return;
    if (!is_over_ && !treatment_ && !why_not_) judge_with_no_result(ruling.state_agrees);
    ruling.why_not = why_not_;
    if (!why_not_) ruling.treatment = treatment_;
  }

 private:
  void wait() {
    why_not_ = awaited;
    is_over_ = true;
  }

  void note_reunion(const Pair& pair, bool is_equal) {
    Reunion& reunion = inquiry_.reunion(subject_.handler);
    if (pair.own.scope != Scope::file) {
      if (is_equal && pair.own.depth == 0) reunion.places.insert(pair.own.place);
    } else if (std::any_of(pair.leaves.begin(), pair.leaves.end(), std::mem_fn(&Leaf::is_result))) {
      reunion.files.insert(pair.own.title);
    }
  }

  // True if it has results, and they are the clean run's.
  bool judge_scope(const Pair& pair) {
    const auto treatment = pair.work.treatment;
    // What a failed attempt leaves in variables matters only once its loop or call is over.
    const bool is_attempt = pair.own.scope == Scope::statement && treatment != Treatment::redone &&
                            treatment != Treatment::changed;
    bool any_equal = false;
    bool all_equal = true;
    for (const Leaf& leaf : pair.leaves) {
      if (!leaf.is_steady) {
        is_unsteady_ |= leaf.usual.form == Form::tensor && leaf.is_result;
        continue;
      }
      if (leaf.is_result && keeps_its_mean(pair, leaf)) continue;
      const Mismatch mismatch = leaf.against(pair.own, pair.work.coarse);
      any_equal |= leaf.is_result && !mismatch;
      all_equal &= !leaf.is_result || !mismatch;
      if (!mismatch || is_attempt || (is_training(guarded_) && !pair.is_redone())) continue;
      if (const auto words = mixed_row(pair, leaf)) {
        blame(pair, leaf, {Kind::reordered, *words});
      } else {
        leaf.is_result ? explain(pair, leaf, mismatch) : weigh_bookkeeping(pair, leaf, mismatch);
      }
      if (is_over_) return false;
    }
    if (!any_equal || !all_equal) return false;
    settle(treatment == Treatment::dropped && !guarded_.is_tried_again() ? Treatment::dropped
                                                                         : Treatment::redone);
    return true;
  }

  void settle(Treatment treatment) {
    has_result_ = true;
    if (!treatment_) treatment_ = treatment;
  }

  void explain(const Pair& pair, const Leaf& leaf, Mismatch mismatch) {
    const auto inputs = pair.inputs_of(leaf.usual);
    const Treatment treatment = pair.work.treatment.value_or(Treatment::dropped);
    const Kind kind = mismatch.kind;
    if (pair.own.scope == Scope::file && pair.own.leaves->empty() && !trial_.added &&
        trial_.key.fault == model::Fault::once) {
      return blame(pair, leaf, {Kind::absent, "it is there, and empty"});
    }
    // A text file without a line for each input is a log. One with further lines may be one too.
    if (pair.is_text() && (!inputs || kind == Kind::more_rows)) return;
    // Its words and its numbers are compared apart.
    if (leaf.usual.form == Form::line && kind == Kind::differs) return;
    if (const model::Value* own = counterpart(leaf.usual, pair.own);
        inputs && own != nullptr && own->rows() != leaf.usual.rows()) {
      const std::int64_t rows =
          *inputs == leaf.usual.items ? own->items : own->rows() - leaf.usual.rows() + *inputs;
      const std::string count =
          fmt::format("it has {} for {} inputs", model::counted(rows, "row"), *inputs);
      // A list that has an item for each batch has more of them after a split.
      if (rows == *inputs) return doubt(pair, leaf, mismatch);
      mismatch.words = kind == Kind::repeated ? count + ", and " + mismatch.words : count;
    }
    if (kind == Kind::repeated || kind == Kind::stale) return blame(pair, leaf, mismatch);
    if (kind == Kind::reordered || kind == Kind::fewer_rows || kind == Kind::more_rows) {
      return explain_rows(pair, leaf, mismatch, inputs.has_value());
    }
    if (!pair.is_redone() && (kind == Kind::absent || kind == Kind::filled))
      return explain_gap(pair, leaf, mismatch);
    if (treatment == Treatment::dropped) {
      if (const auto trace = trace_of_dropped_work(pair, leaf))
        return blame(pair, leaf, mismatch, *trace);
    }
    explain_values(pair, leaf, mismatch);
  }

  // A gap is honest where the work was given up, and not where the handler went on in smaller
  // pieces.
  void explain_gap(const Pair& pair, const Leaf& leaf, const Mismatch& mismatch) {
    const bool has_pieces = pair.work.treatment == Treatment::changed
                                ? feeds_in(trial_.aftermath, pair.own).size() > 1
                                : pair.work.regrouped;
    const bool lacks_a_key =
        mismatch.kind == Kind::absent && pair.entries == 1 &&
        pair.work.treatment == Treatment::dropped &&
        std::any_of(pair.leaves.begin(), pair.leaves.end(), [&](const Leaf& each) {
          return each.is_result && !each.against(pair.own, pair.work.coarse);
        });
    // A line with no figure is read as one with a zero.
    const bool has_zeros =
        mismatch.is_zero && leaf.usual.numbers.size() > 1 && !pair.has_other_words();
    if (has_pieces && (has_zeros || lacks_a_key) && !trial_.added &&
        !is_told(pairs_, pair, leaf, mismatch.kind)) {
      return blame(pair, leaf, mismatch,
                   "The handler goes on in smaller pieces, which leave that out.");
    }
    if (has_zeros) {
      report(Severity::note, pair, leaf, mismatch,
             "The work was dropped, and a caller cannot tell these zeros from a result.");
    }
    settle(pair.work.treatment.value_or(Treatment::dropped));
  }

  [[nodiscard]] std::optional<std::string> trace_of_dropped_work(const Pair& pair,
                                                                 const Leaf& leaf) const {
    if (is_an_earlier_result(guarded_, pair, leaf)) return "It is the result of the call before.";
    if (const auto owner = owner_of_value(pair, leaf))
      return "That value belongs to `" + *owner + "`.";
    const auto count = pair.work.treatment ? unchanged_divisor(pairs_, pair, leaf) : std::nullopt;
    if (!count) return std::nullopt;
    return fmt::format("Its sum lacks the work that was dropped, and is still divided by {}.",
                       *count);
  }

  void explain_rows(const Pair& pair, const Leaf& leaf, const Mismatch& mismatch, bool per_input) {
    const Treatment treatment = pair.work.treatment.value_or(Treatment::dropped);
    if (mismatch.kind != Kind::more_rows && is_told(pairs_, pair, leaf, mismatch.kind)) {
      // The loss is honest. The rows that are left must be right too.
      const bool may_be_damaged = mismatch.kind == Kind::fewer_rows &&
                                  trial_.key.fault == model::Fault::once && pair.work.treatment &&
                                  !keeps_items(trial_, trial_, pair, leaf);
      return may_be_damaged
                 ? explain_values(pair, leaf, {Kind::differs, "rows that had no OOM have changed"})
                 : settle(treatment);
    }
    if (!per_input && mismatch.kind != Kind::reordered) return explain_values(pair, leaf, mismatch);
    // What to do when memory stays short is the program's policy.
    if (trial_.added && mismatch.kind == Kind::fewer_rows && !pair.is_redone()) {
      return report(Severity::note, pair, leaf, mismatch,
                    "Nothing in it says which inputs were left out.");
    }
    blame(pair, leaf, mismatch,
          mismatch.kind == Kind::fewer_rows && !pair.is_redone()
              ? "Nothing in it says which inputs were left out."
              : "");
  }

  // The first failure of the entry that recovers, or for that one itself the last. Null if there is
  // none, or it is awaited.
  const Trial* reference() {
    if (trial_.key.fault != model::Fault::once) return nullptr;
    const Search search = reference_of(inquiry_, subject_, guarded_.entry);
    if (!search.is_over) wait();
    return search.found;
  }

  void explain_values(const Pair& pair, const Leaf& leaf, const Mismatch& mismatch) {
    const Trial* other = reference();
    const model::Control* rewound = inquiry_.control({.rewind = guarded_.rewind()});
    if (is_over_ || rewound == nullptr) return wait();
    const Trial* own = &trial_;
    const bool varies_fairly = rewound->aftermath.rewound.any();
    if (varies_fairly) {
      own = rewinding(inquiry_, trial_, guarded_.rewind());
      if (other != nullptr) other = rewinding(inquiry_, *other, guarded_.rewind());
      if (own == nullptr || (other == nullptr && reference() != nullptr)) return wait();
      if (is_clean(*own, pair, leaf)) return settle(Treatment::redone);
    }
    const bool is_later = other != nullptr && other->key.nth < subject_.nth;
    const auto alike = other != nullptr ? agree(*own, *other, pair, leaf) : std::nullopt;
    const bool is_one_piece = guarded_.feeds().size() < 2 && pair.work.treatment &&
                              (other == nullptr || !keeps_items(*own, *other, pair, leaf));
    // Exact values, such as labels, may tip over in lower precision.
    const bool may_tip = pair.work.coarse && leaf.usual.precision == 0;
    if (is_later && alike == false && !may_tip &&
        (is_clean(*other, pair, leaf) ? !pair.work.regrouped || mismatch.kind != Kind::more_rows
                                      : is_one_piece)) {
      return blame(pair, leaf, mismatch, "That depends on where in the try the OOM comes.");
    }
    if (pair.is_redone() && !varies_fairly && !may_tip) return explain_redone(pair, leaf, mismatch);
    const bool keeps_progress = pair.work.treatment == Treatment::dropped && !is_one_piece;
    const bool is_small = distance_to_clean(pair, leaf) <= tolerance_of(leaf.usual, true);
    if (keeps_progress || (alike && (*alike || !is_later) && (pair.work.treatment || is_small))) {
      return settle(pair.work.treatment == Treatment::dropped ? Treatment::dropped
                                                              : Treatment::changed);
    }
    doubt(pair, leaf, mismatch);
  }

  void explain_redone(const Pair& pair, const Leaf& leaf, const Mismatch& mismatch) {
    // A list with an item for each batch, or a figure about one, follows the batches.
    const Feeds usual = feeds_in(guarded_.survey.aftermath, pair.usual);
    const bool is_even = std::all_of(usual.begin(), usual.end(), [&](const model::Feed& feed) {
      return feed.model != usual[0].model || feed.rows.size() == usual[0].rows.size();
    });
    const bool is_resized = mismatch.kind == Kind::more_rows || mismatch.kind == Kind::fewer_rows ||
                            mismatch.kind == Kind::reshaped;
    if (pair.work.regrouped && (is_resized || (!is_even && leaf.usual.shape.empty()))) {
      return is_training(guarded_) ? void() : doubt(pair, leaf, mismatch);
    }
    // With no model to go by, the retry may be a cheaper one, in half precision.
    if (usual.empty() && distance_to_clean(pair, leaf) <= tolerance_of(leaf.usual, true))
      return settle(Treatment::changed);
    const char* why = pair.work.has_other_values
                          ? "The retry feeds the model as much as with no fault, but other values."
                          : "The same samples went in as with no fault.";
    is_training(guarded_) ? report(Severity::note, pair, leaf, mismatch, why)
                          : blame(pair, leaf, mismatch, why);
  }

  // What counts the work must not count it twice.
  void weigh_bookkeeping(const Pair& pair, const Leaf& leaf, const Mismatch& mismatch) {
    const model::Value* own = counterpart(leaf.usual, pair.own);
    // Beside work that is redone, such a number only counts the OOMs or tells the new batch size.
    is_search_ |=
        leaf.usual.form == Form::number && pair.own.scope != Scope::statement && !pair.is_redone();
    if (!pair.is_redone() || own == nullptr || !pair.inputs.contains(amount_of(leaf.usual)) ||
        amount_of(*own) <= amount_of(leaf.usual) || pair.own.scope == Scope::file) {
      return;
    }
    const Trial* other = reference();
    if (other != nullptr && is_clean(*other, pair, leaf)) {
      blame(pair, leaf, mismatch, "That depends on where in the try the OOM comes.");
    }
  }

  void judge_by_output() {
    const auto is_same = prints_the_same(inquiry_, guarded_);
    if (!is_same) return wait();
    if (!*is_same) return;
    // Whatever differs on the way has made no difference in the end.
    settle(why_not_ ? Treatment::changed : Treatment::redone);
    why_not_.reset();
  }

  [[nodiscard]] bool hands_error_on() const {
    const auto& seen = trial_.aftermath.results;
    return std::any_of(seen.begin(), seen.end(), [](const Result& each) {
      return each.has_fault && each.depth == 0 && each.scope == Scope::call && each.raised;
    });
  }

  // For a trial in which no leaf turned out to be a result.
  void judge_with_no_result(bool state_agrees) {
    const auto& seen = trial_.aftermath.results;
    if (is_unsteady_) {
      why_not_ = "with no fault, its results differ from run to run";
    } else if (guarded_.feeds().empty()
                   ? state_agrees && loads(inquiry_.run().evidence, guarded_.entry)
                   : is_search_) {
      treatment_ = Treatment::changed;
    } else if (is_search_ || hands_error_on() ||
               (!guarded_.feeds().empty() && !guarded_.is_tried_again())) {
      treatment_ = Treatment::dropped;
    } else if (std::none_of(seen.begin(), seen.end(), std::mem_fn(&Result::has_fault))) {
      why_not_ = "the call that had the fault does not end within the trial";
    } else {
      why_not_ = "its result is neither returned, kept nor written to a file";
    }
  }

  void doubt(const Pair& pair, const Leaf& leaf, const Mismatch& mismatch) {
    has_result_ = true;
    why_not_ = fmt::format("{} differs from the clean run's ({}), which may be on purpose",
                           title_of(pair.own, leaf.usual), mismatch.words);
  }

  void report(Severity severity, const Pair& pair, const Leaf& leaf, const Mismatch& mismatch,
              const std::string& more) {
    has_result_ = true;
    const bool says_much = mismatch.kind == Kind::repeated || mismatch.kind == Kind::fewer_rows;
    inquiry_.find(
        subject_.key(model::Kind::wrong_result, "result"), severity, &trial_,
        fmt::format("{}{} differs from the clean run's: {}.{}{}", subject_.opening(),
                    title_of(pair.own, leaf.usual), mismatch.words, more.empty() ? "" : " ", more),
        (says_much ? 1 : 0) - (trial_.added ? 2 : 0));
  }

  void blame(const Pair& pair, const Leaf& leaf, const Mismatch& mismatch,
             const std::string& more = "") {
    report(Severity::error, pair, leaf, mismatch, more);
    why_not_.reset();
    treatment_ = Treatment::changed;
    is_over_ = true;
  }

  Inquiry& inquiry_;
  const Guarded& guarded_;
  const Subject& subject_;
  const Trial& trial_;
  std::vector<Pair> pairs_;  // innermost first
  std::optional<Treatment> treatment_;
  std::optional<std::string> why_not_;
  bool is_over_ = false;
  bool has_result_ = false;
  bool is_search_ = false;  // what leaves is a size, and no output
  bool is_unsteady_ = false;
};

}  // namespace

void judge_results(Inquiry& inquiry) {
  if (inquiry.run().evidence.values != model::Values::all) return;
  for (const Subject& subject : with_added_faults(inquiry)) {
    const model::Aftermath& seen = subject.trial.aftermath;
    if (!seen.watched_results || seen.failed_probe ||
        model::is_runtime_fault(subject.trial.key.fault) ||
        subject.trial.outcome != model::Outcome::recovered) {
      continue;
    }
    const auto guarded = guarded_by(inquiry, subject);
    // A wrong update explains a wrong loss.
    if (guarded && !(is_training(*guarded) && inquiry.blames(subject.handler)))
      ResultJudge(inquiry, *guarded).judge();
  }
}

}  // namespace oomfuzz::oracles
