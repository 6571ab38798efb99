// Did the process live through the fault? Finds `crash` and `hang`.
#pragma once

#include <vector>

#include "harness/model/run.h"

namespace oomfuzz::oracles {

// For each way of dying that was seen with a tool attached, the same fault without the tool.
std::vector<model::TrialKey> ask_for_survival(const model::Run& run);

std::vector<model::Finding> judge_survival(const model::Run& run);

}  // namespace oomfuzz::oracles
