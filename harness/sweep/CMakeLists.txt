add_library(oomfuzz_sweep STATIC census.cpp devices.cpp environment.cpp exec.cpp installation.cpp
            interrupt.cpp
            launch.cpp notes.cpp plan.cpp replay.cpp sweep.cpp trial_reader.cpp worker.cpp)
target_link_libraries(oomfuzz_sweep PUBLIC oomfuzz_messages oomfuzz_process
                      PRIVATE oomfuzz_oracles fmt::fmt ${CMAKE_DL_LIBS})
