#pragma once

namespace oomfuzz::worker {

// From now on, a `rename` that fails only for crossing file systems is done by copying. Each
// overlay of the private files is one, where the user has a single disk.
void emulate_moves();

}  // namespace oomfuzz::worker
