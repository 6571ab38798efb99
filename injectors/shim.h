// The preloaded shim: it stands in front of the CUDA runtime, real or virtual, and forwards to
// whatever is loaded after it.
#pragma once

// While on, cudaMalloc fails on the calling thread and cudaMemGetInfo there reports a full card.
// Look it up with dlsym: it exists only where the shim is preloaded.
extern "C" __attribute__((visibility("default"))) void oomfuzz_shim_deny(bool on);
