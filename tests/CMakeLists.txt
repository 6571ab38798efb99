include(GoogleTest)

function(add_unit_tests name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} GTest::gmock GTest::gtest_main)
endfunction()

add_unit_tests(unit_tests
  SOURCES harness/cli/command_line_test.cpp harness/records/files_test.cpp
          harness/sweep/plan_test.cpp harness/sweep/readers_test.cpp harness/sweep/replay_test.cpp
          oracles/attribution_test.cpp oracles/baseline_test.cpp oracles/survival_test.cpp
          reports/reports_test.cpp
  LIBRARIES oomfuzz_cli oomfuzz_files oomfuzz_oracles)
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
  add_test(NAME injectors.cuda COMMAND cuda_injector_tests)
  set(environment LD_LIBRARY_PATH=${OOMFUZZ_LIB_DIR}:${OOMFUZZ_LIB_DIR}/vgpu
                  LD_PRELOAD=liboomfuzz_shim.so:liboomfuzz_vgpu.so CUDA_VISIBLE_DEVICES=0)
  set_tests_properties(injectors.cuda PROPERTIES LABELS unit ENVIRONMENT "${environment}")
endif()

# The rest drive the built command from pytest.
execute_process(COMMAND ${Python_EXECUTABLE} -m pip show --quiet pytest torchvision traceml-ai
                ERROR_VARIABLE missing OUTPUT_QUIET)
if(missing MATCHES "not found")
  message(STATUS "The tests also need: ${Python_EXECUTABLE} -m pip install pytest torchvision; "
                 "${Python_EXECUTABLE} -m pip install --no-deps traceml-ai==0.2.2")
endif()

function(add_pytest name label)
  add_test(NAME ${name} COMMAND ${Python_EXECUTABLE} -m pytest -q ${ARGN}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES LABELS ${label} TIMEOUT 1500
                       ENVIRONMENT OOMFUZZ_COMMAND=$<TARGET_FILE:oomfuzz>
                       SKIP_REGULAR_EXPRESSION "\n[0-9]+ skipped in")
endfunction()

file(GLOB scenarios CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/scenarios/*.json)
foreach(file ${scenarios})
  cmake_path(GET file STEM scenario)
  add_pytest(scenario.${scenario} oom-attribution scenarios/test_scenarios.py::test_${scenario})
endforeach()

add_pytest(truth.watermarks truth harness/truth/test_watermarks.py)
add_pytest(truth.transparency truth harness/truth/test_transparency.py)
add_pytest(cli command harness/cli/test_command.py)
add_pytest(sweep.supervision command harness/sweep/test_supervision.py)
add_pytest(worker.program command harness/worker/test_program.py)
add_pytest(worker.tools command harness/worker/test_tools.py)
add_pytest(vgpu command vgpu/test_vgpu.py)
add_pytest(scenario_options command scenarios/test_scenario_options.py)
add_pytest(mutations slow test_mutations.py)
