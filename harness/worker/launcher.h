// Runs a job's ranks under PyTorch's own launcher.
//
//   job              PyTorch's elastic agent, with the store on a port of its own
//     └─ keeper      what the agent takes for a rank; tells the command how that one ended
//          └─ rank
#pragma once

#include <functional>

#include "harness/agent/fork_server.h"

namespace oomfuzz::worker {

// `run` is called in each rank, with its own job and record pipe, and does not return. This
// returns once the launcher has ended the ranks.
void launch_ranks(
    agent::Assignment& assignment,
    const std::function<void(int rank, const records::Job&, process::Descriptor)>& run);

}  // namespace oomfuzz::worker
