add_library(oomfuzz_model STATIC truth.cpp wording.cpp)
