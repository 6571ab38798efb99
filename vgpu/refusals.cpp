// Every call that the stand-in cannot answer. Left to the real libraries, they would crash or
// report a driver problem that the user does not have. A definition in another file overrides its
// refusal.
#include <array>
#include <string_view>
#include <utility>

#include "vgpu/not_modelled.h"

namespace {

[[noreturn]] void refuse(std::string_view call) {
  constexpr const char* recurrent =
      "cuDNN's recurrent layers, which run with torch.backends.cudnn.enabled = False";
  constexpr std::array<std::pair<std::string_view, const char*>, 13> features{{
      {"Graph", "CUDA graphs"},
      {"Capture", "CUDA graphs"},
      {"Ipc", "sharing between processes"},
      {"Module", "kernels compiled at run time"},
      {"Library", "kernels compiled at run time"},
      {"ExportTable", "a library that talks to the driver itself"},
      {"RNN", recurrent},
      {"Dropout", recurrent},
      {"cudnn", "part of cuDNN"},
      {"cufft", "cuFFT"},
      {"cusolver", "cuSOLVER"},
      {"cusparse", "cuSPARSE"},
      {"nccl", "NCCL"},
  }};
  for (const auto& [word, feature] : features) {
    if (call.find(word) == std::string_view::npos) continue;
    oomfuzz::vgpu::not_modelled(feature + (" (" + std::string(call) + ")"));
  }
  oomfuzz::vgpu::not_modelled(std::string(call));
}

}  // namespace

// No CUDA header is included here, so one signature serves them all.
#define REFUSED(function) \
  extern "C" [[gnu::weak]] void function() { refuse(#function); }

#include "refused_calls.inc"
REFUSED(cuCtxGetDevice)
REFUSED(cuCtxGetLimit)
REFUSED(cuCtxSetLimit)
REFUSED(cuDriverGetVersion)
REFUSED(cuFuncGetAttribute)
REFUSED(cuFuncSetAttribute)
REFUSED(cuFuncSetCacheConfig)
REFUSED(cuGetExportTable)
REFUSED(cuModuleLoad)
REFUSED(cuModuleLoadDataEx)
REFUSED(cuModuleUnload)
REFUSED(cuPointerGetAttribute)
REFUSED(ncclCommInitAll)
REFUSED(ncclGetUniqueId)
