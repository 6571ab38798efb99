# The compiled half of oomfuzz.failing, which loads it from here.
add_library(oomfuzz_failing MODULE failing.cpp)
target_link_libraries(oomfuzz_failing PRIVATE oomfuzz_agent oomfuzz_truth_python)
set_target_properties(oomfuzz_failing PROPERTIES PREFIX "" OUTPUT_NAME _failing
                      LIBRARY_OUTPUT_DIRECTORY ${OOMFUZZ_LIB_DIR})
add_dependencies(oomfuzz oomfuzz_failing)
file(CONFIGURE OUTPUT ${OOMFUZZ_LIB_DIR}/built_for_torch CONTENT
     "${Python_VERSION_MAJOR}.${Python_VERSION_MINOR} ${TORCH_VERSION}")
