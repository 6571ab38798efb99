// Turns trials into findings. Every oracle is a pure function of the run.
#pragma once

#include "oracles/inquiry.h"

namespace oomfuzz::oracles {

// What some oracle needs before it can conclude, and the run does not have yet.
Requests further_runs(const model::Run& run);

// Gives each attribution and reading its verdict, and the run its findings, errors first, and the
// oracles' notes. Replay commands and `known` are left for the caller.
void judge(model::Run& run);

}  // namespace oomfuzz::oracles
