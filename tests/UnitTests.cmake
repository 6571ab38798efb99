# The GoogleTest tests.
include(GoogleTest)

function(add_unit_tests name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} GTest::gmock GTest::gtest_main)
endfunction()

add_unit_tests(unit_tests
  SOURCES harness/cli/command_line_test.cpp harness/records/files_test.cpp
          harness/sweep/plan_test.cpp harness/sweep/readers_test.cpp harness/sweep/replay_test.cpp
          harness/sweep/schedule_test.cpp harness/process/fork_threads_test.cpp
          oracles/attribution_test.cpp oracles/baseline_test.cpp oracles/difference_test.cpp
          oracles/survival_test.cpp
          reports/reports_test.cpp
  LIBRARIES oomfuzz_cli oomfuzz_files oomfuzz_oracles oomfuzz_sketch)
target_compile_definitions(unit_tests PRIVATE
  OOMFUZZ_SAMPLES="${CMAKE_CURRENT_SOURCE_DIR}/harness/records/samples")
gtest_discover_tests(unit_tests DISCOVERY_MODE PRE_TEST PROPERTIES LABELS unit)

add_unit_tests(cpu_injector_tests SOURCES injectors/cpu_allocator_test.cpp
               LIBRARIES oomfuzz_injectors)
add_test(NAME injectors.cpu COMMAND cpu_injector_tests)
set_tests_properties(injectors.cpu PROPERTIES LABELS unit)

if(OOMFUZZ_HAS_CUDA)
  add_unit_tests(cuda_injector_tests SOURCES injectors/cuda_allocator_test.cpp
                 LIBRARIES oomfuzz_injectors)
  set(environment LD_LIBRARY_PATH=${OOMFUZZ_LIB_DIR}:${OOMFUZZ_LIB_DIR}/vgpu
                  LD_PRELOAD=liboomfuzz_shim.so:liboomfuzz_vgpu.so CUDA_VISIBLE_DEVICES=0)
  add_test(NAME injectors.cuda COMMAND cuda_injector_tests)
  set_tests_properties(injectors.cuda PROPERTIES LABELS unit ENVIRONMENT "${environment}")
endif()
