add_executable(oomfuzz-worker catch_watch.cpp collectives.cpp interposed.cpp interpreter.cpp job.cpp
               launcher.cpp main.cpp rank_watch.cpp recovery_watch.cpp tool_host.cpp)
target_link_libraries(oomfuzz-worker PRIVATE oomfuzz_agent oomfuzz_probes oomfuzz_truth_python
                      Python::Python)
set_target_properties(oomfuzz-worker PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${OOMFUZZ_LIB_DIR})
set_source_files_properties(main.cpp PROPERTIES COMPILE_DEFINITIONS
                            "OOMFUZZ_TORCH=\"${TORCH_VERSION}\"")
