add_library(oomfuzz_trigger STATIC trigger.cpp)
target_link_libraries(oomfuzz_trigger PUBLIC oomfuzz_model)

add_library(oomfuzz_injectors STATIC cpu_allocator.cpp error_shapes.cpp inject.cpp)
target_link_libraries(oomfuzz_injectors PUBLIC oomfuzz_trigger oomfuzz::torch ${CMAKE_DL_LIBS})

if(OOMFUZZ_HAS_CUDA)
  target_sources(oomfuzz_injectors PRIVATE cuda_allocator.cpp)
  target_link_libraries(oomfuzz_injectors PUBLIC oomfuzz::torch_cuda)
  target_compile_definitions(oomfuzz_injectors PUBLIC OOMFUZZ_HAS_CUDA)

  # Preloaded, so it links neither LibTorch nor the runtime that it stands in front of.
  add_library(oomfuzz_shim SHARED shim/driver.cpp shim/gate.cpp shim/ledger.cpp shim/runtime.cpp)
  target_link_libraries(oomfuzz_shim PRIVATE oomfuzz::cuda_headers ${CMAKE_DL_LIBS})
  set_target_properties(oomfuzz_shim PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${OOMFUZZ_LIB_DIR})
endif()
