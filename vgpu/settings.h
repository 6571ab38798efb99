// What PyTorch itself must be told to run on the stand-in runtime.
#pragma once

namespace oomfuzz::vgpu {

// Switches cuDNN off, so that convolutions, batch norm and attention use PyTorch's own CUDA
// kernels.
void apply_settings();

}  // namespace oomfuzz::vgpu
