// Stream-ordered allocation, for the cudaMallocAsync backend. A real pool keeps freed memory for
// later; this one holds exactly what is in use.
#include <algorithm>
#include <cstdint>
#include <unordered_map>

#include "vgpu/graphs.h"
#include "vgpu/machine.h"

using namespace oomfuzz::vgpu;

// The type behind cudaMemPool_t, which CUDA's headers leave open.
struct CUmemPoolHandle_st {
  int device = 0;
  std::mutex mutex;
  std::unordered_map<void*, std::size_t> blocks;
  std::uint64_t used = 0;
  std::uint64_t peak = 0;
};

namespace {

cudaMemPool_t pool_of(int device) {
  static auto* const pools = [] {
    auto* all = new CUmemPoolHandle_st[max_devices];
    for (int each = 0; each < max_devices; ++each) all[each].device = each;
    return all;
  }();
  return &pools[device];
}

bool is_peak(cudaMemPoolAttr attribute) {
  return attribute == cudaMemPoolAttrUsedMemHigh || attribute == cudaMemPoolAttrReservedMemHigh;
}

}  // namespace

cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t* pool, int device) {
  if (!is_visible(device)) return fail(cudaErrorInvalidDevice);
  *pool = pool_of(device);
  return cudaSuccess;
}

cudaError_t cudaMallocFromPoolAsync(void** address, size_t bytes, cudaMemPool_t pool,
                                    cudaStream_t stream) {
  if (recording_of(stream) != nullptr)
    not_modelled("memory that a CUDA graph allocates itself", Cure::use_native_allocator);
  *address = nullptr;
  if (bytes == 0) return cudaSuccess;
  *address = card(pool->device).allocate(bytes);
  if (*address == nullptr) return fail(cudaErrorMemoryAllocation);
  const std::lock_guard lock(pool->mutex);
  pool->blocks[*address] = bytes;
  pool->peak = std::max(pool->peak, pool->used += bytes);
  return cudaSuccess;
}

cudaError_t cudaMallocAsync(void** address, size_t bytes, cudaStream_t stream) {
  return cudaMallocFromPoolAsync(address, bytes, pool_of(current_device()), stream);
}

cudaError_t cudaFreeAsync(void* address, cudaStream_t) {
  if (const auto device = device_holding(address)) {
    cudaMemPool_t pool = pool_of(*device);
    const std::lock_guard lock(pool->mutex);
    if (const auto block = pool->blocks.extract(address)) pool->used -= block.mapped();
  }
  return cudaFree(address);
}

cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t pool, cudaMemPoolAttr attribute, void* value) {
  const bool is_current =
      attribute == cudaMemPoolAttrUsedMemCurrent || attribute == cudaMemPoolAttrReservedMemCurrent;
  if (!is_current && !is_peak(attribute)) return fail(cudaErrorInvalidValue);
  const std::lock_guard lock(pool->mutex);
  *static_cast<std::uint64_t*>(value) = is_current ? pool->used : pool->peak;
  return cudaSuccess;
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, cudaMemPoolAttr attribute, void*) {
  const std::lock_guard lock(pool->mutex);
  if (is_peak(attribute)) pool->peak = pool->used;
  return cudaSuccess;
}

cudaError_t cudaMemPoolSetAccess(cudaMemPool_t, const cudaMemAccessDesc*, size_t) {
  return cudaSuccess;
}
cudaError_t cudaMemPoolTrimTo(cudaMemPool_t, size_t) { return cudaSuccess; }

// A graph may not allocate, so none has memory.
cudaError_t cudaDeviceGetGraphMemAttribute(int, cudaGraphMemAttributeType, void* value) {
  *static_cast<std::uint64_t*>(value) = 0;
  return cudaSuccess;
}
cudaError_t cudaDeviceSetGraphMemAttribute(int, cudaGraphMemAttributeType, void*) {
  return cudaSuccess;
}
