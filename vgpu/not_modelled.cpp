// The calls that PyTorch can make and the stand-in cannot answer. Left to the real libraries,
// they would crash or report a driver problem that the user does not have.
#include "vgpu/not_modelled.h"

#include <unistd.h>

#include <cstdio>

namespace oomfuzz::vgpu {

void stop(const std::string& reason) {
  std::fprintf(stderr, "oomfuzz vgpu: %s\n", reason.c_str());
  _exit(3);
}

void not_modelled(const std::string& what) {
  stop("not modelled: " + what + ". Use --device cpu, or a real GPU.");
}

}  // namespace oomfuzz::vgpu

// No CUDA header is included here, so one signature serves them all.
#define NOT_MODELLED(feature, function) \
  extern "C" void function() { oomfuzz::vgpu::not_modelled(feature " (" #function ")"); }

NOT_MODELLED("CUDA graphs", cudaStreamBeginCapture)
NOT_MODELLED("sharing memory between processes", cudaIpcGetMemHandle)
NOT_MODELLED("sharing events between processes", cudaIpcGetEventHandle)
NOT_MODELLED("kernels compiled at run time", cuModuleLoad)
NOT_MODELLED("kernels compiled at run time", cuModuleLoadData)
NOT_MODELLED("kernels compiled at run time", cuModuleLoadDataEx)
NOT_MODELLED("kernels compiled at run time", cudaLibraryLoadData)
NOT_MODELLED("a library that talks to the driver itself", cuGetExportTable)
NOT_MODELLED("cuDNN", cudnnCreate)
NOT_MODELLED("cuFFT", cufftCreate)
NOT_MODELLED("cuSOLVER", cusolverDnCreate)
NOT_MODELLED("cuSPARSE", cusparseCreate)
NOT_MODELLED("batched linear algebra", cublasSgetrfBatched)
NOT_MODELLED("batched linear algebra", cublasDgetrfBatched)
NOT_MODELLED("triangular solves", cublasStrsm_v2)
NOT_MODELLED("triangular solves", cublasDtrsm_v2)
NOT_MODELLED("NCCL", ncclGetUniqueId)
NOT_MODELLED("NCCL", ncclCommInitAll)
