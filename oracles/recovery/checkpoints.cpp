// A checkpoint that is written after an OOM must hold whole steps: its weights and moments are
// those that a fault at the start of the same step leaves there.
#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "model/wording.h"
#include "oracles/recovery/choice.h"
#include "oracles/recovery/leaves.h"
#include "oracles/recovery/printed.h"
#include "oracles/recovery/recovery.h"
#include "oracles/recovery/references.h"

namespace oomfuzz::oracles {
namespace {

using model::Result;
using model::Scope;
using model::Trial;

class CheckpointJudge {
 public:
  CheckpointJudge(Inquiry& inquiry, const Guarded& guarded)
      : inquiry_(inquiry), guarded_(guarded), subject_(guarded.subject) {
    for (const model::Observation& seen : guarded.survey.aftermath.observations) {
      if (!seen.state) continue;
      for (const model::Sketch& sketch : *seen.state) {
        if (sketch.part == model::Part::parameter) sizes_.insert(sketch.count);
      }
    }
  }

  void judge(const Result& file) {
    Ruling& ruling = inquiry_.ruling(subject_.trial);
    if (file.raised) return judge_unreadable(file);
    ruling.compared.insert(model::Aspect::files);
    const bool has_weights = std::any_of(file.leaves->begin(), file.leaves->end(),
                                         [&](const model::Value& leaf) { return is_weight(leaf); });
    if (!has_weights || !guarded_.trains()) return;
    const Search before = start_of_step(subject_.truth.step);
    if (!before.is_over) ruling.doubt = awaited;
    if (before.found == nullptr || before.found->key.nth >= subject_.nth) return;
    auto difference = first_difference(subject_.trial, *before.found, file);
    if (!difference) return;

    // A forward may have moved a batch norm's statistics on.
    const Trial* own = rewinding(inquiry_, subject_.trial, guarded_.rewind());
    const Trial* other = rewinding(inquiry_, *before.found, guarded_.rewind());
    if (own == nullptr || other == nullptr) {
      ruling.doubt = awaited;
      return;
    }
    difference = first_difference(*own, *other, file);
    // Once the step is over, the point belongs to the next, unless the update was made by hand.
    if (!difference ||
        (subject_.truth.phase != model::Phase::optimizer_step && has_updates_by_hand()))
      return;
    const bool in_step = subject_.truth.phase == model::Phase::optimizer_step;
    inquiry_.find(
        subject_.key(model::Kind::wrong_result, "checkpoint"), model::Severity::error,
        &subject_.trial,
        fmt::format("{}{} differs from what an OOM at the start of that step leaves there.{}",
                    subject_.opening(), *difference,
                    in_step
                        ? " The checkpoint holds half a step: keep step() out of the try, or save "
                          "a snapshot from before it."
                        : ""));
  }

 private:
  [[nodiscard]] bool has_updates_by_hand() const {
    const auto& all = guarded_.survey.aftermath.observations;
    return std::any_of(all.begin(), all.end(), std::mem_fn(&model::Observation::by_hand));
  }

  [[nodiscard]] bool is_weight(const model::Value& leaf) const {
    std::int64_t count = 1;
    for (const std::int64_t size : leaf.shape)
      count *= std::clamp<std::int64_t>(size, 0, INT64_MAX / std::max<std::int64_t>(count, 1));
    return leaf.form == model::Form::tensor && leaf.precision > 0 && !leaf.shape.empty() &&
           sizes_.contains(count);
  }

  Search start_of_step(int step) {
    const model::Evidence& evidence = inquiry_.run().evidence;
    std::int64_t first = subject_.nth;
    while (first > guarded_.entry.first && evidence.points[first - 2].truth.step == step) --first;
    return first_caught(inquiry_, subject_, first, subject_.nth - 1,
                        [](const Trial&) { return true; });
  }

  [[nodiscard]] std::optional<std::string> first_difference(const Trial& trial, const Trial& other,
                                                            const Result& file) const {
    const Result* ours = result_with_fault(trial, file);
    const Result* theirs = result_with_fault(other, file);
    if (ours == nullptr || theirs == nullptr) return std::nullopt;
    // Half a step may be far below any tolerance, and nothing but a card's noise lies between.
    constexpr double noise = 1e-5;
    for (const model::Value& leaf : *theirs->leaves) {
      const model::Value* own = counterpart(leaf, *ours);
      if (is_weight(leaf) && own != nullptr && distance(*own, leaf) > noise)
        return title_of(file, leaf);
    }
    return std::nullopt;
  }

  void judge_unreadable(const Result& file) {
    const Result* usual =
        result_around(guarded_.survey.aftermath,
                      {.scope = Scope::file, .place = file.place, .title = file.title}, 1);
    if (usual != nullptr && !usual->raised) {
      inquiry_.find(subject_.key(model::Kind::wrong_result, "checkpoint"), model::Severity::error,
                    &subject_.trial,
                    fmt::format("{}the file {} cannot be read, as it can in the clean run.",
                                subject_.opening(), file.title));
    } else if (file.scope == Scope::rescue) {
      inquiry_.ruling(subject_.trial).doubt =
          "it writes " + file.title + ", which cannot be read without running code from it";
    }
  }

  Inquiry& inquiry_;
  const Guarded& guarded_;
  const Subject& subject_;
  std::set<std::int64_t> sizes_;  // of the parameters
};

}  // namespace

void judge_checkpoints(Inquiry& inquiry) {
  for (const Subject& subject : handled_points(inquiry)) {
    const model::Aftermath& seen = subject.trial.aftermath;
    for (const Result& file : seen.results) {
      if (is_printed(file)) continue;
      // A file at the exit is a rescue too, unless the program has gone on.
      const bool went_on = seen.steps > 0 || !seen.feeds.empty();
      if (file.scope != Scope::rescue && (file.scope != Scope::file || (went_on && !file.raised)))
        continue;
      const auto guarded = guarded_by(inquiry, subject);
      if (guarded && inquiry.run().evidence.values == model::Values::all) {
        CheckpointJudge(inquiry, *guarded).judge(file);
      } else if (seen.written) {
        inquiry.ruling(subject.trial).doubt =
            guarded ? "values were not computed; use --values all" : awaited;
      }
    }
  }
}

}  // namespace oomfuzz::oracles
