add_library(oomfuzz_injectors STATIC cpu_allocator.cpp trigger.cpp)
target_link_libraries(oomfuzz_injectors PUBLIC oomfuzz_model oomfuzz::torch)

if(OOMFUZZ_HAS_CUDA)
  target_sources(oomfuzz_injectors PRIVATE cuda_allocator.cpp)
  target_link_libraries(oomfuzz_injectors PUBLIC oomfuzz::torch_cuda ${CMAKE_DL_LIBS})
  target_compile_definitions(oomfuzz_injectors PUBLIC OOMFUZZ_HAS_CUDA)

  # Preloaded, so it links neither LibTorch nor the runtime that it stands in front of.
  add_library(oomfuzz_shim SHARED shim.cpp)
  target_link_libraries(oomfuzz_shim PRIVATE oomfuzz::cuda_headers ${CMAKE_DL_LIBS})
  set_target_properties(oomfuzz_shim PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${OOMFUZZ_LIB_DIR})
endif()
