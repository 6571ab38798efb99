add_library(oomfuzz_sweep STATIC aftermath_reader.cpp batch.cpp census.cpp devices.cpp
            environment.cpp exec.cpp installation.cpp intake.cpp interrupt.cpp jobs.cpp launch.cpp
            notes.cpp plan.cpp repeats.cpp replay.cpp rounds.cpp schedule.cpp sweep.cpp
            trial_reader.cpp worker.cpp)
target_link_libraries(oomfuzz_sweep PUBLIC oomfuzz_messages oomfuzz_process
                      PRIVATE oomfuzz_oracles fmt::fmt ${CMAKE_DL_LIBS})
