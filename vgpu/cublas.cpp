// cuBLAS and cuBLASLt. Products are not computed; PyTorch still allocates their workspaces.
#include <cstring>

#include "vgpu/machine.h"

// cuBLAS's headers are left out, so that one line can define a function whatever its arguments.
// 0 is CUBLAS_STATUS_SUCCESS, and the default of each mode.
#define SUCCEEDS(function) \
  extern "C" int function() { return 0; }
#define MAKES_HANDLE(function)             \
  extern "C" int function(void** handle) { \
    oomfuzz::vgpu::assign_handle(handle);  \
    return 0;                              \
  }
#define GIVES_DEFAULT(function)               \
  extern "C" int function(void*, int* mode) { \
    *mode = 0;                                \
    return 0;                                 \
  }

MAKES_HANDLE(cublasCreate_v2)
MAKES_HANDLE(cublasLtCreate)
MAKES_HANDLE(cublasLtMatmulDescCreate)
MAKES_HANDLE(cublasLtMatmulPreferenceCreate)
MAKES_HANDLE(cublasLtMatrixLayoutCreate)
GIVES_DEFAULT(cublasGetMathMode)
GIVES_DEFAULT(cublasGetPointerMode_v2)
SUCCEEDS(cublasDestroy_v2)
SUCCEEDS(cublasSetMathMode)
SUCCEEDS(cublasSetPointerMode_v2)
SUCCEEDS(cublasSetSmCountTarget)
SUCCEEDS(cublasSetStream_v2)
SUCCEEDS(cublasSetWorkspace_v2)
SUCCEEDS(cublasSgemm_v2)
SUCCEEDS(cublasSgemv_v2)
SUCCEEDS(cublasSgemmStridedBatched)
SUCCEEDS(cublasDgemm_v2)
SUCCEEDS(cublasDgemv_v2)
SUCCEEDS(cublasDgemmStridedBatched)
SUCCEEDS(cublasCgemm_v2)
SUCCEEDS(cublasCgemv_v2)
SUCCEEDS(cublasCgemmStridedBatched)
SUCCEEDS(cublasZgemm_v2)
SUCCEEDS(cublasZgemv_v2)
SUCCEEDS(cublasZgemmStridedBatched)
SUCCEEDS(cublasSdot_v2)
SUCCEEDS(cublasDdot_v2)
SUCCEEDS(cublasCdotc_v2)
SUCCEEDS(cublasCdotu_v2)
SUCCEEDS(cublasZdotc_v2)
SUCCEEDS(cublasZdotu_v2)
SUCCEEDS(cublasDotEx)
SUCCEEDS(cublasGemmEx)
SUCCEEDS(cublasGemmStridedBatchedEx)
SUCCEEDS(cublasSgemmEx)
SUCCEEDS(cublasLtDestroy)
SUCCEEDS(cublasLtMatmul)
SUCCEEDS(cublasLtMatmulDescDestroy)
SUCCEEDS(cublasLtMatmulDescSetAttribute)
SUCCEEDS(cublasLtMatmulPreferenceDestroy)
SUCCEEDS(cublasLtMatmulPreferenceSetAttribute)
SUCCEEDS(cublasLtMatrixLayoutDestroy)
SUCCEEDS(cublasLtMatrixLayoutSetAttribute)

extern "C" int cublasLtMatmulAlgoGetHeuristic(void*, void*, void*, void*, void*, void*, void*,
                                              int /*requested*/, void* results, int* returned) {
  constexpr std::size_t result_bytes = 96;  // sizeof(cublasLtMatmulHeuristicResult_t)
  std::memset(results, 0, result_bytes);
  *returned = 1;
  return 0;
}
