// Carries out one job in this process: looks at a tool, takes the census or runs a trial.
#pragma once

#include <string>
#include <vector>

#include "harness/agent/fork_server.h"

namespace oomfuzz::worker {

// Python has been started with `command`. Ends the process.
[[noreturn]] void run_job(agent::Assignment assignment, model::Device device,
                          const std::vector<std::string>& command);

}  // namespace oomfuzz::worker
