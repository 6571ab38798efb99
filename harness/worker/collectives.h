// Sees each collective as it is made, from Python or from C++ and on any backend, by standing in
// front of PyTorch's `c10d` operators in the dispatcher.
#pragma once

#include <functional>

#include "harness/records/messages.h"

namespace oomfuzz::worker {

// For the rest of the process. `step` and `passes` are left for the listener to fill.
void watch_collectives(std::function<void(records::Collective)> listener);

}  // namespace oomfuzz::worker
