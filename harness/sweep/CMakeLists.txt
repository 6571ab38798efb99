add_library(oomfuzz_sweep STATIC aftermath_reader.cpp batch.cpp census.cpp devices.cpp
            environment.cpp exec.cpp installation.cpp intake.cpp interrupt.cpp jobs.cpp launch.cpp
            notes.cpp plan.cpp repeats.cpp replay.cpp rounds.cpp schedule.cpp sweep.cpp
            containment.cpp tool_inspection.cpp pairing.cpp parts.cpp python.cpp rank_reader.cpp
            trial_reader.cpp worker.cpp)
set_property(SOURCE python.cpp PROPERTY COMPILE_DEFINITIONS
  OOMFUZZ_BUILT_PYTHON="${Python_EXECUTABLE}" OOMFUZZ_BUILT_PYTHON_FOLDER="${python_folder}"
  OOMFUZZ_BUILT_PYTHON_VERSION="${Python_VERSION_MAJOR}.${Python_VERSION_MINOR}"
  OOMFUZZ_BUILT_TORCH="${TORCH_VERSION}" OOMFUZZ_BUILT_TORCH_FOLDER="${torch_libraries}/lib"
  OOMFUZZ_BUILT_CUDA_FOLDER="${cuda_folder}")
target_link_libraries(oomfuzz_sweep PUBLIC oomfuzz_messages oomfuzz_process
                      PRIVATE oomfuzz_oracles fmt::fmt ${CMAKE_DL_LIBS})
