add_library(oomfuzz_sketch STATIC sketch.cpp)
target_link_libraries(oomfuzz_sketch PUBLIC oomfuzz_model)

add_library(oomfuzz_probes STATIC probes.cpp)
target_link_libraries(oomfuzz_probes PUBLIC oomfuzz_sketch oomfuzz::pybind11)
