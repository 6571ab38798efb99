add_library(oomfuzz_sweep STATIC aftermath_reader.cpp census.cpp devices.cpp environment.cpp exec.cpp installation.cpp
            interrupt.cpp jobs.cpp launch.cpp notes.cpp plan.cpp replay.cpp rounds.cpp
            sweep.cpp trial_reader.cpp worker.cpp)
target_link_libraries(oomfuzz_sweep PUBLIC oomfuzz_messages oomfuzz_process
                      PRIVATE oomfuzz_oracles fmt::fmt ${CMAKE_DL_LIBS})
