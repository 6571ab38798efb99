# The GoogleTest tests.
include(GoogleTest)

function(add_unit_tests name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} GTest::gmock GTest::gtest_main)
  target_compile_options(${name} PRIVATE -O0)  # they take longer to compile than to run
endfunction()

function(add_unit_test name program)
  add_test(NAME ${name} COMMAND ${program})
  set_tests_properties(${name} PROPERTIES LABELS unit ENVIRONMENT "${ARGN}")
endfunction()

add_unit_tests(unit_tests
  SOURCES harness/cli/command_line_test.cpp harness/collect/rank_reader_test.cpp
          harness/collect/readers_test.cpp harness/plan/limit_test.cpp
          harness/plan/selection_test.cpp
          harness/run/invocation_test.cpp harness/run/schedule_test.cpp model/files_test.cpp
          oracles/attribution_test.cpp oracles/baseline_test.cpp oracles/deaths_test.cpp
          oracles/difference_test.cpp oracles/mismatch_test.cpp
          oracles/recovery_test.cpp oracles/verdict_test.cpp
          properties/properties_test.cpp reports/reports_test.cpp
          system/fork_threads_test.cpp system/share_test.cpp ../agent/probes/sketch.cpp
  LIBRARIES oomfuzz_harness oomfuzz_trigger rapidcheck)
if(rapidcheck_SOURCE_DIR)
  target_include_directories(unit_tests PRIVATE ${rapidcheck_SOURCE_DIR}/extras/gtest/include)
endif()
target_compile_definitions(unit_tests PRIVATE
  OOMFUZZ_SAMPLES="${CMAKE_CURRENT_SOURCE_DIR}/model/samples"
  OOMFUZZ_EVIDENCE="${CMAKE_CURRENT_SOURCE_DIR}/oracles/evidence")
gtest_discover_tests(unit_tests DISCOVERY_MODE PRE_TEST
                     PROPERTIES LABELS unit ENVIRONMENT RC_PARAMS=seed=1)

add_unit_tests(torch_tests SOURCES agent/function_host_test.cpp agent/threads_test.cpp
               injectors/cpu_allocator_test.cpp
               LIBRARIES oomfuzz_function_host oomfuzz::oomfuzz)
add_unit_test(injectors.cpu torch_tests)

add_unit_tests(retry_test SOURCES ../examples/googletest/retry_test.cpp LIBRARIES oomfuzz::oomfuzz)
add_unit_test(cpp.cpu retry_test CUDA_VISIBLE_DEVICES=)

if(OOMFUZZ_HAS_CUDA)
  add_unit_tests(cuda_injector_tests SOURCES injectors/cuda_allocator_test.cpp
                 LIBRARIES oomfuzz_torch oomfuzz_trigger oomfuzz::torch_cuda)
  set(environment LD_LIBRARY_PATH=${OOMFUZZ_LIB_DIR}:${OOMFUZZ_LIB_DIR}/vgpu
                  LD_PRELOAD=liboomfuzz_shim.so:liboomfuzz_vgpu.so CUDA_VISIBLE_DEVICES=0)
  add_unit_test(injectors.cuda cuda_injector_tests ${environment})
  add_unit_test(cpp.vgpu retry_test ${environment})
endif()

add_executable(fuzz_parsers EXCLUDE_FROM_ALL fuzz/parsers.cpp)
target_link_libraries(fuzz_parsers PRIVATE oomfuzz_harness)
target_link_options(fuzz_parsers PRIVATE -fsanitize=fuzzer)
