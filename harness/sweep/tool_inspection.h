// What a tool says of itself, asked in a job of its own.
#pragma once

#include "harness/sweep/worker.h"

namespace oomfuzz::sweep {

// Throws InputError if it cannot be loaded.
model::Tool inspect_tool(Worker& worker, const ToolFile& file, double timeout = 600);

}  // namespace oomfuzz::sweep
