// What every interposed function goes through.
#pragma once

#pragma GCC visibility push(default)
#include <cuda.h>
#include <cuda_runtime_api.h>
#pragma GCC visibility pop

#include <functional>

#include "injectors/shim/control.h"
#include "injectors/shim/ledger.h"

namespace oomfuzz::injectors::shim {

// Ends the process if nothing defines `name`.
void* find_next(const char* name);

// The definition that this one hides. CUDA's headers rename some functions with macros, so the
// name is expanded before it is quoted.
#define SHIM_QUOTE(name) #name
#define SHIM_NEXT(function)                                            \
  ([] {                                                                \
    static auto* const next = reinterpret_cast<decltype(&::function)>( \
        oomfuzz::injectors::shim::find_next(SHIM_QUOTE(function)));    \
    return next;                                                       \
  }())

struct ThreadState {
  bool denied = false;
  bool forwarding = false;  // another interposer may call back in; that is one allocation
  // The runtime keeps the last error of each thread until cudaGetLastError clears it. Running out
  // of memory is not sticky: later calls succeed.
  cudaError_t last_error = cudaSuccess;
  bool error_is_deferred = false;
};
ThreadState& this_thread();

Ledger& ledger();
Listener* listener();
int current_device();

// `forward` makes the allocation and returns its address or handle, or null. False if the shim
// refused instead.
bool allocate(const Allocation& allocation, const std::function<const void*()>& forward);

// Call before the block is freed, while no other thread can be given its address.
void release(const void* block);

// For a function that the runtime has looked up in the driver: the shim's own, if it has one.
void* wrap_driver_function(const char* name, void* found);

}  // namespace oomfuzz::injectors::shim
