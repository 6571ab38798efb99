// cuDNN's convolutions, batch norm and grid sampler. Each has one engine, which needs no workspace:
// what a real one asks for depends on heuristics that are not published.
#include <cstdint>
#include <cstring>

#include "vgpu/answers.h"

using Any = void*;

MAKES_HANDLE(cudnnCreate)
MAKES_HANDLE(cudnnCreateActivationDescriptor)
MAKES_HANDLE(cudnnCreateSpatialTransformerDescriptor)
MAKES_HANDLE(cudnnCreateTensorDescriptor)
SUCCEEDS(cudnnBackendDestroyDescriptor)
SUCCEEDS(cudnnBackendFinalize)
SUCCEEDS(cudnnBackendSetAttribute)
SUCCEEDS(cudnnDestroy)
SUCCEEDS(cudnnDestroyActivationDescriptor)
SUCCEEDS(cudnnDestroySpatialTransformerDescriptor)
SUCCEEDS(cudnnDestroyTensorDescriptor)
SUCCEEDS(cudnnSetActivationDescriptor)
SUCCEEDS(cudnnSetSpatialTransformerNdDescriptor)
SUCCEEDS(cudnnSetStream)
SUCCEEDS(cudnnSetTensorNdDescriptor)
LAUNCHES(cudnnBackendExecute)
LAUNCHES(cudnnBatchNormalizationBackwardEx)
LAUNCHES(cudnnBatchNormalizationForwardInference)
LAUNCHES(cudnnBatchNormalizationForwardTrainingEx)
LAUNCHES(cudnnSpatialTfSamplerBackward)
LAUNCHES(cudnnSpatialTfSamplerForward)

extern "C" {

int cudnnGetStream(Any, cudaStream_t* stream) {
  *stream = nullptr;
  return 0;
}

int cudnnBackendCreateDescriptor(int /*type*/, void** descriptor) {
  oomfuzz::vgpu::assign_handle(descriptor);
  return 0;
}

int cudnnBackendGetAttribute(Any, int attribute, int type, std::int64_t requested,
                             std::int64_t* count, void* elements) {
  // From cudnn_graph.h.
  constexpr int heuristics_results = 200 + 2;
  constexpr int chosen_engine = 300;
  constexpr int engines_of_graph = 800 + 2;
  constexpr int type_int64 = 3;
  // Lists of knobs and notes are empty, and each size or index is 0.
  const bool is_one =
      type == type_int64 || attribute == heuristics_results || attribute == chosen_engine;
  if (count != nullptr) *count = is_one ? 1 : 0;
  if (type == type_int64 && requested > 0 && elements != nullptr) {
    *static_cast<std::int64_t*>(elements) = attribute == engines_of_graph ? 1 : 0;
  }
  return 0;
}

int cudnnGetBatchNormalizationForwardTrainingExWorkspaceSize(Any, int, int, Any, Any, Any, Any, Any,
                                                             std::size_t* bytes) {
  *bytes = 0;
  return 0;
}

int cudnnGetBatchNormalizationTrainingExReserveSpaceSize(Any, int, int, Any, Any,
                                                         std::size_t* bytes) {
  *bytes = 0;
  return 0;
}

int cudnnGetBatchNormalizationBackwardExWorkspaceSize(Any, int, int, Any, Any, Any, Any, Any, Any,
                                                      Any, std::size_t* bytes) {
  *bytes = 0;
  return 0;
}
}
