// Did the process live through the fault, and up to it? Finds `crash` and `hang`, and `tool_error`
// for a tool whose hooks break the program or its recovery. For each way of dying that was seen
// with a tool attached, it asks for the same fault without the tool.
#pragma once

#include "oracles/inquiry.h"

namespace oomfuzz::oracles {

void judge_survival(Inquiry& inquiry);

}  // namespace oomfuzz::oracles
