#include "injectors/cuda_allocator.h"

#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/util/ScopeExit.h>
#include <dlfcn.h>

#include <memory>
#include <mutex>
#include <type_traits>

#include "injectors/shim.h"
#include "injectors/virtual_slot.h"

namespace oomfuzz::injectors {
namespace {

using c10::cuda::CUDACachingAllocator::CUDAAllocator;

c10::DataPtr allocate(CUDAAllocator* real, std::size_t bytes);
void* raw_alloc(CUDAAllocator* real, std::size_t bytes);
void* raw_alloc_with_stream(CUDAAllocator* real, std::size_t bytes, cudaStream_t stream);

struct Hooks {
  Observer& observer;
  decltype(&oomfuzz_shim_deny) deny;
  VirtualSlot<CUDAAllocator, c10::DataPtr, std::size_t> allocate;
  VirtualSlot<CUDAAllocator, void*, std::size_t> raw_alloc;
  VirtualSlot<CUDAAllocator, void*, std::size_t, cudaStream_t> raw_alloc_with_stream;
};
Hooks* hooks = nullptr;

// A DataPtr's deleter cannot be wrapped: recordStream recognises its own blocks by it. The
// tracker can be attached only once CUDA has started, and never detached.
void watch_frees(CUDAAllocator& real) {
  static std::once_flag once;
  std::call_once(once, [&] {
    if (real.name() != "native") return;
    real.attachAllocatorTraceTracker([](const auto& entry) {
      if (hooks != nullptr && entry.action_ == std::decay_t<decltype(entry)>::FREE_REQUESTED) {
        // NOLINTNEXTLINE(performance-no-int-to-ptr): the trace keeps addresses as integers
        hooks->observer.on_freed(reinterpret_cast<const void*>(entry.addr_));
      }
    });
  });
}

// Throws the allocator's own error, or returns if the allocator found memory all the same.
void force_failure(CUDAAllocator* real, std::size_t bytes) {
  cudaStream_t unused = nullptr;
  C10_CUDA_CHECK(cudaStreamCreateWithFlags(&unused, cudaStreamNonBlocking));
  hooks->deny(true);
  const auto restore = c10::make_scope_exit([&] {
    hooks->deny(false);
    cudaStreamDestroy(unused);
  });
  real->raw_delete(hooks->raw_alloc_with_stream.original(real, bytes, unused));
}

const void* address_of(const c10::DataPtr& memory) { return memory.get(); }
const void* address_of(const void* memory) { return memory; }

template <typename Allocate>
auto observed(CUDAAllocator* real, std::size_t bytes, const Allocate& original) {
  if (bytes == 0) return original();
  watch_frees(*real);
  Observer& observer = hooks->observer;
  try {
    if (observer.on_request({bytes, c10::cuda::current_device()}) == Decision::fail) {
      force_failure(real, bytes);
      observer.on_uninjectable(
          "the CUDA allocator did not use cudaMalloc. Only its native mode can be injected: take "
          "expandable_segments and backend out of PYTORCH_CUDA_ALLOC_CONF");
    }
    auto memory = original();
    observer.on_granted(address_of(memory));
    return memory;
  } catch (const c10::Error& error) {
    observer.on_failed(error.msg());
    throw;
  }
}

c10::DataPtr allocate(CUDAAllocator* real, std::size_t bytes) {
  return observed(real, bytes, [&] { return hooks->allocate.original(real, bytes); });
}

void* raw_alloc(CUDAAllocator* real, std::size_t bytes) {
  return observed(real, bytes, [&] { return hooks->raw_alloc.original(real, bytes); });
}

void* raw_alloc_with_stream(CUDAAllocator* real, std::size_t bytes, cudaStream_t stream) {
  return observed(real, bytes,
                  [&] { return hooks->raw_alloc_with_stream.original(real, bytes, stream); });
}

}  // namespace

CudaInjector::CudaInjector(Observer& observer) {
  auto* deny = reinterpret_cast<decltype(Hooks::deny)>(dlsym(RTLD_DEFAULT, "oomfuzz_shim_deny"));
  if (deny == nullptr) {
    throw model::HarnessError("cannot inject CUDA faults: liboomfuzz_shim.so is not in LD_PRELOAD");
  }
  CUDAAllocator& real = *c10::cuda::CUDACachingAllocator::get();
  hooks = new Hooks{observer,
                    deny,
                    {real, &CUDAAllocator::allocate, &allocate},
                    {real, &CUDAAllocator::raw_alloc, &raw_alloc},
                    {real, &CUDAAllocator::raw_alloc_with_stream, &raw_alloc_with_stream}};
}

CudaInjector::~CudaInjector() { delete std::exchange(hooks, nullptr); }

}  // namespace oomfuzz::injectors
