// Did the process live through the fault, and up to it? Finds `crash` and `hang`, and `tool_error`
// for a tool whose hooks break the program.
#pragma once

#include <vector>

#include "harness/model/run.h"

namespace oomfuzz::oracles {

// For each way of dying that was seen with a tool attached, the same fault without the tool.
std::vector<model::TrialKey> ask_for_survival(const model::Run& run);

std::vector<model::Finding> judge_survival(const model::Run& run);

}  // namespace oomfuzz::oracles
