// The threads of PyTorch's autograd engine, as the kernel shows them.
#pragma once

namespace oomfuzz::agent {

// Returns when they all sleep, or after 10 seconds. The caller must not hold the GIL.
void wait_for_autograd_threads();

}  // namespace oomfuzz::agent
