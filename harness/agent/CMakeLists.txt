add_library(oomfuzz_agent STATIC agent.cpp autograd_threads.cpp channel.cpp fork_safety.cpp
            fork_server.cpp one_fault.cpp outside_effects.cpp trunk.cpp)
target_link_libraries(oomfuzz_agent PUBLIC oomfuzz_messages oomfuzz_process oomfuzz_truth
                      oomfuzz_injectors PRIVATE ${CMAKE_DL_LIBS})
