// A trial run, as in a search for a batch size, trains and then undoes it. A file that is the same
// whether all of that work is done or none of it must be the same when only a part is.
#include <fmt/format.h>

#include "oracles/recovery/choice.h"
#include "oracles/recovery/printed.h"
#include "oracles/recovery/recovery.h"
#include "oracles/recovery/references.h"
#include "oracles/recovery/scopes.h"

namespace oomfuzz::oracles {
namespace {

// The file as an OOM at the start of that entry leaves it, if the program then trains no more.
const model::Result* file_after_start(Inquiry& inquiry, const Subject& subject,
                                      const model::Entry& entry, const model::Result& file) {
  const model::Trial* first = inquiry.run().evidence.has_point(entry.first)
                                  ? first_caught(inquiry, subject, entry.first, entry.first,
                                                 [](const model::Trial& it) {
                                                   return it.outcome == model::Outcome::recovered &&
                                                          it.aftermath.steps == 0;
                                                 })
                                        .found
                                  : nullptr;
  return first != nullptr ? result_with_fault(*first, file) : nullptr;
}

void judge(Inquiry& inquiry, const Guarded& guarded, const model::Result& file) {
  const Subject& subject = guarded.subject;
  const model::Result* untouched = file_after_start(inquiry, subject, guarded.entry, file);
  if (untouched == nullptr || *untouched->leaves == *file.leaves) return;
  // The run with no fault may have been stopped before it writes the file.
  const model::Result* usual = result_around(guarded.survey.aftermath, file, subject.nth);
  if (usual == nullptr && &guarded.entry != &guarded.survey.entries.back())
    usual = file_after_start(inquiry, subject, (&guarded.entry)[1], file);
  if (usual == nullptr) return;
  // One step may be far below any tolerance, and nothing but a card's noise lies between.
  constexpr double noise = 1e-5;
  for (const model::Value& leaf : *usual->leaves) {
    const model::Value* theirs = counterpart(leaf, *untouched);
    const model::Value* own = counterpart(leaf, file);
    if (leaf.form != model::Form::tensor || leaf.precision == 0 || theirs == nullptr ||
        own == nullptr || distance(*theirs, leaf) > 0 || distance(*own, leaf) <= noise) {
      continue;
    }
    return inquiry.find(
        subject.key(model::Kind::wrong_result, "result"), model::Severity::error, &subject.trial,
        fmt::format("{}{} keeps a change that the failed attempt has made. An attempt that gets "
                    "through leaves none.",
                    subject.opening(), title_of(file, leaf)));
  }
}

}  // namespace

void judge_traces(Inquiry& inquiry) {
  if (inquiry.run().evidence.values != model::Values::all) return;
  for (const Subject& subject : subjects_of(inquiry)) {
    const model::Trial& trial = subject.trial;
    if (trial.key.fault != model::Fault::once || trial.outcome != model::Outcome::recovered)
      continue;
    const auto guarded = guarded_by(inquiry, subject);
    if (!guarded || !is_training(*guarded)) continue;
    for (const model::Result& each : trial.aftermath.results) {
      if (each.scope == model::Scope::file && !each.raised && !is_printed(each))
        judge(inquiry, *guarded, each);
    }
  }
}

}  // namespace oomfuzz::oracles
