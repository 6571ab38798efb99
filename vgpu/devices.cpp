// The runtime's devices, their properties, and its errors.
#include <cstdio>
#include <string>
#include <utility>

#include "vgpu/machine.h"
#include "vgpu/not_modelled.h"
#include "vgpu/work.h"

using namespace oomfuzz::vgpu;

namespace {

int blocks_per_multiprocessor(int capability) {
  if (capability == 75 || capability == 86) return 16;
  return capability == 89 || capability == 120 ? 24 : 32;
}

cudaDeviceProp properties_of(int device) {
  cudaDeviceProp properties{};
  const Profile& card = profile();
  std::snprintf(properties.name, sizeof properties.name, "oomfuzz virtual %s", card.name.c_str());
  properties.uuid.bytes[15] = static_cast<char>(device + 1);
  properties.pciBusID = device + 1;
  properties.major = card.capability / 10;
  properties.minor = card.capability % 10;
  properties.multiProcessorCount = card.multiprocessors;
  properties.totalGlobalMem = card.capacity;
  properties.maxThreadsPerMultiProcessor = card.threads_per_multiprocessor;
  properties.sharedMemPerMultiprocessor = card.shared_kib_per_multiprocessor << 10;
  // From 8.0 on, CUDA keeps 1 KiB of each block's for itself.
  properties.sharedMemPerBlockOptin =
      properties.sharedMemPerMultiprocessor - (card.capability >= 80 ? 1024 : 0);
  properties.warpSize = 32;
  properties.maxThreadsPerBlock = 1024;
  properties.maxBlocksPerMultiProcessor = blocks_per_multiprocessor(card.capability);
  properties.maxThreadsDim[0] = properties.maxThreadsDim[1] = 1024;
  properties.maxThreadsDim[2] = 64;
  properties.maxGridSize[0] = 2147483647;
  properties.maxGridSize[1] = properties.maxGridSize[2] = 65535;
  properties.regsPerBlock = properties.regsPerMultiprocessor = 65536;
  properties.sharedMemPerBlock = 48 << 10;
  properties.totalConstMem = 64 << 10;
  properties.l2CacheSize = 6 << 20;
  properties.unifiedAddressing = properties.canMapHostMemory = properties.concurrentKernels = 1;
  return properties;
}

std::size_t attribute_of(const cudaDeviceProp& properties, cudaDeviceAttr attribute) {
  switch (attribute) {
    case cudaDevAttrComputeCapabilityMajor:
      return properties.major;
    case cudaDevAttrComputeCapabilityMinor:
      return properties.minor;
    case cudaDevAttrMultiProcessorCount:
      return properties.multiProcessorCount;
    case cudaDevAttrWarpSize:
      return properties.warpSize;
    case cudaDevAttrMaxThreadsPerBlock:
      return properties.maxThreadsPerBlock;
    case cudaDevAttrMaxThreadsPerMultiProcessor:
      return properties.maxThreadsPerMultiProcessor;
    case cudaDevAttrMaxBlocksPerMultiprocessor:
      return properties.maxBlocksPerMultiProcessor;
    case cudaDevAttrMaxGridDimX:
      return properties.maxGridSize[0];
    case cudaDevAttrMaxGridDimY:
      return properties.maxGridSize[1];
    case cudaDevAttrMaxGridDimZ:
      return properties.maxGridSize[2];
    case cudaDevAttrMaxSharedMemoryPerBlock:
      return properties.sharedMemPerBlock;
    case cudaDevAttrMaxSharedMemoryPerBlockOptin:
      return properties.sharedMemPerBlockOptin;
    case cudaDevAttrMaxSharedMemoryPerMultiprocessor:
      return properties.sharedMemPerMultiprocessor;
    case cudaDevAttrMaxRegistersPerBlock:
    case cudaDevAttrMaxRegistersPerMultiprocessor:
      return properties.regsPerMultiprocessor;
    case cudaDevAttrL2CacheSize:
      return properties.l2CacheSize;
    case cudaDevAttrUnifiedAddressing:
      return properties.unifiedAddressing;
    default:
      return 0;  // the rest are optional features and clock rates
  }
}

struct ErrorText {
  const char* name;
  const char* meaning;
};

// These are all the errors that the stand-in gives. Any other was made up by a library that the
// stand-in had misled, and is about to become an exception that the program could swallow.
ErrorText text_of(cudaError_t error) {
  switch (error) {
    case cudaSuccess:
      return {"cudaSuccess", "no error"};
    case cudaErrorInvalidValue:
      return {"cudaErrorInvalidValue", "invalid argument"};
    case cudaErrorMemoryAllocation:
      return {"cudaErrorMemoryAllocation", "out of memory"};
    case cudaErrorInitializationError:
      return {"cudaErrorInitializationError", "initialization error"};
    case cudaErrorNoDevice:
      return {"cudaErrorNoDevice", "no CUDA-capable device is detected"};
    case cudaErrorInvalidDevice:
      return {"cudaErrorInvalidDevice", "invalid device ordinal"};
    case cudaErrorNotPermitted:
      return {"cudaErrorNotPermitted", "operation not permitted"};
    case cudaErrorIllegalState:
      return {"cudaErrorIllegalState", "the operation cannot be performed in the present state"};
    case cudaErrorNotReady:
      return {"cudaErrorNotReady", "device not ready"};
    case cudaErrorAssert:
      return {"cudaErrorAssert", "device-side assert triggered"};
    case cudaErrorStreamCaptureUnsupported:
      return {"cudaErrorStreamCaptureUnsupported",
              "operation not permitted when stream is capturing"};
    case cudaErrorStreamCaptureInvalidated:
      return {"cudaErrorStreamCaptureInvalidated",
              "operation failed due to a previous error during capture"};
    default:
      not_modelled("a library call that ends in CUDA error " + std::to_string(error));
  }
}

}  // namespace

cudaError_t cudaGetDeviceCount(int* count) {
  oomfuzz_vgpu_load_values();  // PyTorch asks this before it makes any CUDA tensor
  is_initialized() = true;
  *count = visible_devices();
  return *count > 0 ? cudaSuccess : fail(cudaErrorNoDevice);
}

cudaError_t cudaGetDevice(int* device) {
  *device = current_device();
  return visible_devices() > 0 ? cudaSuccess : fail(cudaErrorNoDevice);
}

cudaError_t cudaSetDevice(int device) {
  if (!is_visible(device)) return fail(cudaErrorInvalidDevice);
  current_device() = device;
  card(device).has_context = true;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  if (!is_visible(device)) return fail(cudaErrorInvalidDevice);
  *properties = properties_of(device);
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  if (!is_visible(device)) return fail(cudaErrorInvalidDevice);
  *value = static_cast<int>(attribute_of(properties_of(device), attribute));
  return cudaSuccess;
}

cudaError_t cudaDeviceGetPCIBusId(char* id, int length, int device) {
  std::snprintf(id, length, "0000:%02X:00.0", properties_of(device).pciBusID);
  return cudaSuccess;
}

cudaError_t cudaDeviceCanAccessPeer(int* can, int /*device*/, int /*peer*/) {
  *can = 0;
  return cudaSuccess;
}

cudaError_t cudaDriverGetVersion(int* version) { return cudaRuntimeGetVersion(version); }

cudaError_t cudaRuntimeGetVersion(int* version) {
  *version = CUDART_VERSION;
  return cudaSuccess;
}

cudaError_t cudaGetLastError() { return std::exchange(last_error(), cudaSuccess); }
cudaError_t cudaPeekAtLastError() { return last_error(); }
const char* cudaGetErrorName(cudaError_t error) { return text_of(error).name; }
const char* cudaGetErrorString(cudaError_t error) { return text_of(error).meaning; }
