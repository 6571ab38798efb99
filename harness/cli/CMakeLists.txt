add_library(oomfuzz_cli STATIC command_line.cpp commands.cpp flags.cpp gpu_names.cpp listings.cpp
            outputs.cpp recorder.cpp requests.cpp saved_runs.cpp suggestion.cpp values.cpp)
target_link_libraries(oomfuzz_cli PUBLIC oomfuzz_sweep oomfuzz_reports oomfuzz_files
                      PRIVATE oomfuzz_oracles CLI11::CLI11 fmt::fmt)
set_source_files_properties(command_line.cpp listings.cpp PROPERTIES
                            COMPILE_DEFINITIONS OOMFUZZ_VERSION="${PROJECT_VERSION}")

add_executable(oomfuzz main.cpp)
target_link_libraries(oomfuzz PRIVATE oomfuzz_cli)
set_target_properties(oomfuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_dependencies(oomfuzz oomfuzz-worker)
if(OOMFUZZ_HAS_CUDA)
  add_dependencies(oomfuzz oomfuzz_shim oomfuzz_values oomfuzz_cuda oomfuzz_nvidia-ml)
endif()
