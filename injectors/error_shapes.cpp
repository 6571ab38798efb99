#include "injectors/error_shapes.h"

#include <c10/core/Allocator.h>

namespace oomfuzz::injectors {

void throw_imitation(model::ErrorShape shape, const Request& request) {
  using model::ErrorShape;
  const auto index = static_cast<c10::DeviceIndex>(request.device_index.value_or(-1));
  c10::reportOutOfMemoryToProfiler(static_cast<std::int64_t>(request.bytes), 0, 0,
                                   {request.device_index ? c10::kCUDA : c10::kCPU, index});
  const std::string size = c10::CachingAllocator::format_size(request.bytes);
  constexpr int memory_allocation_error = 2;  // cudaErrorMemoryAllocation
  switch (shape) {
    case ErrorShape::cuda:
      C10_THROW_ERROR(OutOfMemoryError,
                      "CUDA out of memory. Tried to allocate " + size + ". (Injected by oomfuzz.)");
    case ErrorShape::cuda_async:  // whole: handlers look for "CUDA", which only a late line has
      C10_THROW_ERROR(OutOfMemoryError,
                      c10::str("Allocation on device ", request.device_index.value_or(0),
                               " would exceed allowed memory. (out of memory)\n"
                               "Currently allocated     : 0 bytes\n"
                               "Requested               : ",
                               size,
                               "\nDevice limit            : 0 bytes\n"
                               "Free (according to CUDA): 0 bytes\n"
                               "PyTorch limit (set by user-supplied memory fraction)\n"
                               "                        : 0 bytes"));
    case ErrorShape::cuda_runtime:
      throw c10::AcceleratorError({__func__, __FILE__, __LINE__}, memory_allocation_error,
                                  runtime_error_text);
    case ErrorShape::cublas:
      C10_THROW_ERROR(Error,
                      "CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`");
    case ErrorShape::cudnn:
      C10_THROW_ERROR(Error, "GET was unable to find an engine to execute this computation");
    case ErrorShape::cpu:
      break;
  }
  C10_THROW_ERROR(Error,
                  c10::str("[enforce fail at alloc_cpu.cpp:127] err == 0. DefaultCPUAllocator: "
                           "can't allocate memory: you tried to allocate ",
                           request.bytes, " bytes. Error code 12 (Cannot allocate memory)"));
}

}  // namespace oomfuzz::injectors
