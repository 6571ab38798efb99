// Did the program recover intact? docs/recovery.md states the rule and its blind spots.
//
// Recovery is judged with no tool attached: where a trial with one was handled, these ask for the
// same fault without it.
#pragma once

#include "oracles/inquiry.h"

namespace oomfuzz::oracles {

void judge_checks(Inquiry& inquiry);   // `wrong_state`, by the user's own invariant
void judge_state(Inquiry& inquiry);    // `wrong_state`
void judge_leaks(Inquiry& inquiry);    // `leak`
void judge_context(Inquiry& inquiry);  // `stale_context`
// `secondary_error`, `no_progress`, `swallowed` and `unrecognised_error`
void judge_endings(Inquiry& inquiry);

}  // namespace oomfuzz::oracles
