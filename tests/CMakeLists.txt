if(TARGET GTest::gmock)
  include(UnitTests.cmake)
endif()

if(OOMFUZZ_HAS_CUDA)
  add_library(interposer SHARED injectors/interposer.cpp)
  target_link_libraries(interposer PRIVATE oomfuzz::cuda_headers ${CMAKE_DL_LIBS})
endif()

# The rest drive the built command from pytest.
execute_process(COMMAND ${Python_EXECUTABLE} -m pip show --quiet pytest torchvision traceml-ai
                ERROR_VARIABLE missing OUTPUT_QUIET)
if(missing MATCHES "not found")
  message(STATUS "The tests also need: ${Python_EXECUTABLE} -m pip install pytest torchvision; "
                 "${Python_EXECUTABLE} -m pip install --no-deps traceml-ai==0.2.2")
endif()

function(add_pytest name labels)
  set(marks "not slow")
  if(slow IN_LIST labels)
    set(marks slow)
  endif()
  add_test(NAME ${name} COMMAND ${Python_EXECUTABLE} -m pytest -q -m ${marks} ${ARGN}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES LABELS "${labels}" TIMEOUT 7200
                       ENVIRONMENT OOMFUZZ_COMMAND=$<TARGET_FILE:oomfuzz>
                       SKIP_REGULAR_EXPRESSION "\n[0-9]+ skipped(, [0-9]+ deselected)? in")
endfunction()

file(GLOB scenarios CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/scenarios/*.json)
foreach(file ${scenarios})
  cmake_path(GET file STEM scenario)
  if(scenario MATCHES "^retry_|_batch_size$")
    add_pytest(scenario.${scenario} oom-recovery
               scenarios/test_recovery_scenarios.py::test_${scenario})
  else()
    add_pytest(scenario.${scenario} oom-attribution scenarios/test_scenarios.py::test_${scenario})
  endif()
  add_pytest(gpu.${scenario} gpu gpu/test_hardware.py::test_a_scenario_goes_as_on_vgpu[${scenario}])
endforeach()
foreach(fault persistent pressure deferred driver)
  add_pytest(gpu.${fault} gpu gpu/test_hardware.py -k "test_a_fault_goes and ${fault}")
endforeach()
add_pytest(vgpu.recorded command gpu/test_hardware.py::test_vgpu_allocates_as_a_real_gpu_did)

add_pytest(truth.watermarks truth harness/truth/test_watermarks.py)
add_pytest(truth.transparency truth harness/truth/test_transparency.py)
add_pytest(injectors.faults command injectors/test_faults.py)
add_pytest(injectors.limits command injectors/test_limits.py)
add_pytest(cli command harness/cli/test_command.py)
add_pytest(sweep.supervision command harness/sweep/test_supervision.py)
add_pytest(worker.program command harness/worker/test_program.py)
add_pytest(worker.tools command harness/worker/test_tools.py)
add_pytest(vgpu command vgpu/test_vgpu.py)
add_pytest(vgpu.values command vgpu/test_values.py)
add_pytest(vgpu.operators command vgpu/test_operators.py)
add_pytest(scenario_options command scenarios/test_scenario_options.py)
add_pytest(tools oom-attribution oracles/tools/test_adapters.py)
add_pytest(locator oom-attribution python/test_locator.py)
add_pytest(recovery.pairs oom-recovery recovery/test_cases.py)
add_pytest(recovery.judging oom-recovery recovery/test_judging.py)

add_pytest(slow.recovery.cpu slow recovery/test_cases.py -k "not vgpu")
add_pytest(slow.recovery.vgpu slow recovery/test_cases.py -k vgpu)
add_pytest(slow.confirmations slow recovery/test_judging.py)
add_pytest(slow.scenarios slow scenarios)
add_pytest(slow.locator slow python/test_locator.py)
add_pytest(slow.operators slow vgpu/test_operators.py)
add_pytest(slow.mutations slow test_mutations.py)
