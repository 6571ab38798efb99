// Reads a trial's records. It states what happened; oracles judge it.
#pragma once

#include <string>
#include <vector>

#include "harness/sweep/execution.h"

namespace oomfuzz::sweep {

// `points` is the census. An OOM that arose by itself gets the `nth` of its point there.
model::Trial read_trial(const model::TrialKey& key, const Execution& execution,
                        const model::Points& points);

std::string signal_name(int signal);  // "SIGSEGV"

}  // namespace oomfuzz::sweep
