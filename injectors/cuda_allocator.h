// Stands in front of PyTorch's CUDA caching allocator, on a real GPU and on `vgpu` alike.
//
// Requests are counted at the allocator, because most never reach cudaMalloc. The chosen one is
// passed to the real allocator on a stream that has no cached blocks, while the shim denies
// cudaMalloc on that thread. So the error comes out of PyTorch's own OOM path, with its retry,
// counters, snapshot entry and observers.
#pragma once

#include "injectors/observer.h"

namespace oomfuzz::injectors {

// At most one at a time. Does not start CUDA. Throws HarnessError if the shim is not preloaded.
class CudaInjector {
 public:
  explicit CudaInjector(Observer& observer);
  CudaInjector(const CudaInjector&) = delete;
  CudaInjector& operator=(const CudaInjector&) = delete;
  ~CudaInjector();
};

}  // namespace oomfuzz::injectors
