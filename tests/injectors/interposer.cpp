// Another preloaded CUDA interposer, in the manner of nvshare: it serves cudaMalloc from managed
// memory, logs each call, and gives one constant answer for the free memory.
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>

#pragma GCC visibility push(default)
#include <cuda_runtime_api.h>
#pragma GCC visibility pop

cudaError_t cudaMalloc(void** address, size_t bytes) {
  const char* path = std::getenv("INTERPOSER_LOG");
  if (std::FILE* log = path != nullptr ? std::fopen(path, "a") : nullptr) {
    std::fprintf(log, "%zu\n", bytes);
    std::fclose(log);
  }
  return cudaMallocManaged(address, bytes, cudaMemAttachGlobal);
}

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  auto* next = reinterpret_cast<decltype(&cudaMemGetInfo)>(dlsym(RTLD_NEXT, "cudaMemGetInfo"));
  const cudaError_t status = next(free, total);
  *free = size_t{10823 - 1536} << 20;
  return status;
}
