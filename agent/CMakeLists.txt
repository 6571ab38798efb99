# The parts that use LibTorch are in cmake/TorchLibrary.cmake.

add_library(oomfuzz_effects SHARED branching/identity.cpp branching/interposed.cpp
            branching/outside_effects.cpp)
target_link_libraries(oomfuzz_effects PRIVATE oomfuzz_system ${CMAKE_DL_LIBS})

add_library(oomfuzz_gate SHARED hosts/gate.cpp)
target_link_libraries(oomfuzz_gate PRIVATE oomfuzz_model ${CMAKE_DL_LIBS})

add_library(oomfuzz_fork_server STATIC branching/autograd_threads.cpp branching/escort.cpp
            branching/fork_server.cpp)
target_link_libraries(oomfuzz_fork_server PUBLIC oomfuzz_messages oomfuzz_system)

add_library(oomfuzz_agent STATIC agent.cpp channel.cpp one_fault.cpp branching/fork_safety.cpp
            branching/trunk.cpp probes/sketch.cpp)
target_link_libraries(oomfuzz_agent PUBLIC oomfuzz_fork_server oomfuzz_trigger oomfuzz_effects
                      oomfuzz_torch ${CMAKE_DL_LIBS})

add_library(oomfuzz_python_truth STATIC truth/python/call_watch.cpp truth/python/compiled.cpp
            truth/python/frames.cpp truth/python/lines.cpp truth/python/models.cpp truth/python/stack_reader.cpp)
target_link_libraries(oomfuzz_python_truth PUBLIC oomfuzz_torch oomfuzz::pybind11)
target_compile_options(oomfuzz_agent PRIVATE ${OOMFUZZ_HOT_OPTIONS})
target_compile_options(oomfuzz_python_truth PRIVATE ${OOMFUZZ_HOT_OPTIONS})

add_library(oomfuzz_module MODULE module/allocation_watch.cpp module/catch_watch.cpp
            module/commands.cpp module/entry_watch.cpp module/failing.cpp
            module/hog.cpp module/job.cpp module/launcher.cpp module/module.cpp module/owners.cpp
            module/program.cpp module/program_host.cpp
            module/rank_watch.cpp module/result_watch.cpp module/scout.cpp module/tool_host.cpp
            module/tracer.cpp probes/check.cpp probes/context.cpp
            probes/files.cpp probes/holders.cpp probes/leaves.cpp probes/lookout.cpp
            probes/reach.cpp probes/standing.cpp probes/updates.cpp)
target_link_libraries(oomfuzz_module PRIVATE oomfuzz_agent oomfuzz_python_truth)
set_target_properties(oomfuzz_module PROPERTIES PREFIX "" OUTPUT_NAME _agent)

add_executable(oomfuzz-escort hosts/command_host.cpp)
target_link_libraries(oomfuzz-escort PRIVATE oomfuzz_fork_server)

add_library(oomfuzz_host SHARED hosts/interpreter.cpp hosts/python_host.cpp hosts/warm_worker.cpp)
target_link_libraries(oomfuzz_host PRIVATE oomfuzz_fork_server oomfuzz::pybind11 ${CMAKE_DL_LIBS})

add_executable(oomfuzz-worker hosts/keeper.cpp hosts/worker.cpp)
target_link_libraries(oomfuzz-worker PRIVATE oomfuzz_fork_server)
add_dependencies(oomfuzz-worker oomfuzz_host oomfuzz_module oomfuzz_gate oomfuzz_copies oomfuzz-escort)
set_target_properties(oomfuzz-worker oomfuzz-escort oomfuzz_host oomfuzz_module oomfuzz_effects
                      oomfuzz_gate PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY ${OOMFUZZ_LIB_DIR}
                      LIBRARY_OUTPUT_DIRECTORY ${OOMFUZZ_LIB_DIR})

if(NOT OOMFUZZ_HAS_TORCH)
  return()
endif()
add_library(oomfuzz_function_host STATIC hosts/function_host.cpp truth/native_stack.cpp)
target_link_libraries(oomfuzz_function_host PUBLIC oomfuzz_agent)
