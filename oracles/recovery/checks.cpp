// The user's own invariant, from --check or a C++ test.
#include <fmt/format.h>

#include "model/wording.h"
#include "oracles/recovery/choice.h"
#include "oracles/recovery/recovery.h"
#include "oracles/recovery/subject.h"

namespace oomfuzz::oracles {

void judge_checks(Inquiry& inquiry) {
  using model::Kind;
  using model::Severity;
  for (const Subject& subject : subjects_of(inquiry)) {
    if (const auto& failure = subject.trial.aftermath.failed_check) {
      inquiry.find(subject.key(Kind::wrong_state, "check"), Severity::error, &subject.trial,
                   fmt::format("{}your check fails: {}", subject.opening(), *failure));
    }
  }
  // An extension that ignores a failed cudaMalloc goes on with no handler.
  for (const model::Trial& trial : inquiry.run().evidence.trials) {
    const auto& failure = trial.aftermath.failed_check;
    if (!trial.is_planned() || trial.handler || !trial.went_on() || !failure) continue;
    inquiry.find({.kind = Kind::wrong_state, .cause = "check"}, Severity::error, &trial,
                 fmt::format("After an OOM in {} that no handler saw, your check fails: {}",
                             model::in_words(trial.truth.value_or(model::Truth{})), *failure));
  }
}

}  // namespace oomfuzz::oracles
