add_library(oomfuzz_harness STATIC
  cli/autosave.cpp cli/command_line.cpp cli/commands.cpp cli/fit.cpp cli/gpu_names.cpp cli/known.cpp
  cli/listings.cpp cli/outputs.cpp cli/programs.cpp cli/progress.cpp cli/saved_runs.cpp cli/specs.cpp
  run/batch.cpp run/census_taking.cpp run/command_target.cpp run/discovery.cpp
  run/exec.cpp run/intake.cpp run/interrupt.cpp run/invocation.cpp run/launch.cpp
  run/remarks.cpp run/rounds.cpp run/schedule.cpp run/sweep.cpp run/target.cpp
  run/tool_inspection.cpp run/waves.cpp run/weighing.cpp run/worker.cpp
  plan/first_round.cpp plan/identity.cpp plan/jobs.cpp plan/limit.cpp plan/parts.cpp plan/planting.cpp
  plan/promise.cpp plan/repeats.cpp plan/selection.cpp plan/set_up.cpp
  sandbox/containment.cpp
  collect/aftermath_reader.cpp collect/cast.cpp
  collect/census.cpp collect/excerpts.cpp collect/pairing.cpp collect/rank_reader.cpp
  collect/rejoining.cpp collect/trial_reader.cpp collect/usage.cpp
  environment/devices.cpp environment/installation.cpp environment/python.cpp
  environment/variables.cpp)
target_link_libraries(oomfuzz_harness
  PUBLIC oomfuzz_oracles oomfuzz_reports oomfuzz_system oomfuzz_files oomfuzz_messages oomfuzz_options
  PRIVATE CLI11::CLI11 fmt::fmt ${CMAKE_DL_LIBS})
set_source_files_properties(cli/command_line.cpp cli/listings.cpp PROPERTIES
                            COMPILE_DEFINITIONS OOMFUZZ_VERSION="${PROJECT_VERSION}")
set_property(SOURCE environment/python.cpp PROPERTY COMPILE_DEFINITIONS
  OOMFUZZ_BUILT_PYTHON="${Python_EXECUTABLE}"
  OOMFUZZ_BUILT_PYTHON_VERSION="${Python_VERSION_MAJOR}.${Python_VERSION_MINOR}")

add_executable(oomfuzz cli/main.cpp)
target_link_libraries(oomfuzz PRIVATE oomfuzz_harness)
set_target_properties(oomfuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_dependencies(oomfuzz oomfuzz-worker)
if(OOMFUZZ_HAS_CUDA)
  add_dependencies(oomfuzz oomfuzz_shim oomfuzz_cuda oomfuzz_nvidia-ml)
endif()

if(OOMFUZZ_TESTS)
  add_executable(print_options cli/print_options.cpp)
  target_link_libraries(print_options PRIVATE oomfuzz_options nlohmann_json::nlohmann_json)
endif()
