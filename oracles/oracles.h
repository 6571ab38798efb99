// Turns trials into findings. Every oracle is a pure function of the run.
#pragma once

#include <vector>

#include "harness/model/run.h"

namespace oomfuzz::oracles {

// Trials that some oracle needs before it can conclude, and that the run does not have yet.
std::vector<model::TrialKey> further_trials(const model::Run& run);

// Gives each attribution its verdict, and the run its findings, errors first. Replay commands and
// `known` are left for the caller.
void judge(model::Run& run);

}  // namespace oomfuzz::oracles
