// A CUDA extension with scratch memory of its own, which PyTorch's allocator never sees. One
// function hands a failure to its caller; the other aborts, as many check macros do.
#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>

namespace {

__global__ void twice(const float* from, float* to, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) to[i] = 2 * from[i];
}

cudaError_t double_in_place(float* values, int count) {
  float* scratch = nullptr;
  if (cudaMalloc(&scratch, count * sizeof(float)) != cudaSuccess) return cudaGetLastError();
  twice<<<(count + 255) / 256, 256>>>(values, scratch, count);
  cudaMemcpy(values, scratch, count * sizeof(float), cudaMemcpyDeviceToDevice);
  cudaFree(scratch);
  return cudaGetLastError();
}

}  // namespace

// Returns null, or what went wrong.
extern "C" const char* double_or_report(float* values, int count) {
  const cudaError_t status = double_in_place(values, count);
  return status == cudaSuccess ? nullptr : cudaGetErrorString(status);
}

extern "C" void double_or_abort(float* values, int count) {
  if (const char* error = double_or_report(values, count)) {
    std::fprintf(stderr, "extension: %s\n", error);
    std::abort();
  }
}
