# The *part* is all that depends on PyTorch's version: this library, the shim and vgpu. Whoever links
# the library gets none of PyTorch's headers. oomfuzz_agent/torch_part builds the same for any other
# PyTorch, and torch_part.json lists the sources for both. Of its groups, `told` are those that are
# told the version and the devices, `hot` those that run at each allocation, and `vectorised` the
# loops of Triton's kernels.
file(CONFIGURE OUTPUT empty.cpp CONTENT "")
file(CONFIGURE OUTPUT ${OOMFUZZ_LIB_DIR}/built_for_python CONTENT
     "${Python_VERSION_MAJOR}.${Python_VERSION_MINOR}")
if(NOT OOMFUZZ_HAS_TORCH)
  # It is not installed, and only gives the agent's module the name to look for.
  add_library(oomfuzz_torch SHARED ${PROJECT_BINARY_DIR}/empty.cpp)
  target_link_options(oomfuzz_torch INTERFACE LINKER:--no-as-needed)
  return()
endif()

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS cmake/torch_part.json)
file(READ cmake/torch_part.json groups)
foreach(group torch told hot vectorised cuda values shim vgpu)
  string(JSON sources GET "${groups}" ${group})
  string(REGEX MATCHALL "[a-z0-9_/]+\\.cpp" ${group}_sources "${sources}")
  list(TRANSFORM ${group}_sources PREPEND ${PROJECT_SOURCE_DIR}/)
endforeach()

add_library(oomfuzz_torch SHARED ${torch_sources} ${told_sources})
target_link_libraries(oomfuzz_torch PRIVATE oomfuzz_model oomfuzz::torch ${CMAKE_DL_LIBS})
target_link_options(oomfuzz_torch PRIVATE LINKER:--exclude-libs,ALL,-Bsymbolic-functions
                    INTERFACE LINKER:--allow-shlib-undefined)
set_target_properties(oomfuzz_torch PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${OOMFUZZ_LIB_DIR}
                      CXX_VISIBILITY_PRESET default VISIBILITY_INLINES_HIDDEN ON)
set_property(SOURCE ${told_sources} PROPERTY COMPILE_DEFINITIONS OOMFUZZ_TORCH="${TORCH_VERSION}"
             OOMFUZZ_LIBTORCH="${torch_library_version}" $<$<BOOL:${OOMFUZZ_HAS_CUDA}>:OOMFUZZ_HAS_CUDA>)
set_property(SOURCE ${hot_sources} PROPERTY COMPILE_OPTIONS ${OOMFUZZ_HOT_OPTIONS})
file(CONFIGURE OUTPUT ${OOMFUZZ_LIB_DIR}/built_for_torch CONTENT ${torch_key})

if(OOMFUZZ_HAS_CUDA)
  target_sources(oomfuzz_torch PRIVATE ${cuda_sources} ${values_sources})
  set_property(SOURCE ${values_sources} PROPERTY COMPILE_OPTIONS -fvisibility=hidden)
  target_link_libraries(oomfuzz_torch PRIVATE oomfuzz::torch_cuda)
endif()
