// Stands in front of PyTorch's CPU allocator.
//
// A real CPU failure is a plain RuntimeError that no CUDA handler recognises, so an injected one
// imitates the CUDA error: torch.OutOfMemoryError, "CUDA out of memory. Tried to allocate ...".
#pragma once

#include "injectors/observer.h"

namespace oomfuzz::injectors {

// At most one at a time. Memory allocated meanwhile may outlive it.
class CpuInjector {
 public:
  explicit CpuInjector(Observer& observer);
  CpuInjector(const CpuInjector&) = delete;
  CpuInjector& operator=(const CpuInjector&) = delete;
  ~CpuInjector();
};

}  // namespace oomfuzz::injectors
