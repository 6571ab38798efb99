// Did the tool name the right place, and if not, why not?
#pragma once

#include <vector>

#include "harness/model/run.h"

namespace oomfuzz::oracles {

// The trials have their verdicts. Finds `misattribution`, `silent_tool` and `tool_error`.
std::vector<model::Finding> judge_attribution(const model::Run& run);

}  // namespace oomfuzz::oracles
