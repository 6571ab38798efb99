#include "injectors/shim.h"

#include <dlfcn.h>

#pragma GCC visibility push(default)
#include <cuda_runtime_api.h>
#pragma GCC visibility pop

namespace {

thread_local bool denied = false;

template <typename Function>
Function* next_definition(Function& /*like*/, const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

void oomfuzz_shim_deny(bool on) { denied = on; }

cudaError_t cudaMalloc(void** address, size_t bytes) {
  static const auto next = next_definition(cudaMalloc, "cudaMalloc");
  if (denied) return cudaErrorMemoryAllocation;
  return next != nullptr ? next(address, bytes) : cudaErrorSharedObjectSymbolNotFound;
}

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  static const auto next = next_definition(cudaMemGetInfo, "cudaMemGetInfo");
  if (next == nullptr) return cudaErrorSharedObjectSymbolNotFound;
  const cudaError_t status = next(free, total);
  // Otherwise PyTorch's message would say that the card has room.
  if (denied && status == cudaSuccess && free != nullptr) *free = 0;
  return status;
}
