add_library(oomfuzz_model STATIC point.cpp truth.cpp wording.cpp)
