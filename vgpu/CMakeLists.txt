# One preloaded library stands in for the runtime and cuBLAS. It also answers to the driver's and
# NVML's names, which PyTorch opens with dlopen.
add_library(oomfuzz_vgpu SHARED cublas.cpp devices.cpp driver.cpp machine.cpp memory.cpp
            not_modelled.cpp nvml.cpp pools.cpp streams.cpp virtual_memory.cpp)
target_link_libraries(oomfuzz_vgpu PRIVATE oomfuzz::cuda_headers Threads::Threads)
target_link_options(oomfuzz_vgpu PRIVATE LINKER:-Bsymbolic)
set_target_properties(oomfuzz_vgpu PROPERTIES CXX_VISIBILITY_PRESET default
                      LIBRARY_OUTPUT_DIRECTORY ${OOMFUZZ_LIB_DIR}/vgpu)
file(MAKE_DIRECTORY ${OOMFUZZ_LIB_DIR}/vgpu)
foreach(alias libcuda.so.1 libnvidia-ml.so.1)
  file(CREATE_LINK liboomfuzz_vgpu.so ${OOMFUZZ_LIB_DIR}/vgpu/${alias} SYMBOLIC)
endforeach()

add_library(oomfuzz_vgpu_settings STATIC settings.cpp)
target_link_libraries(oomfuzz_vgpu_settings PRIVATE oomfuzz::torch)
