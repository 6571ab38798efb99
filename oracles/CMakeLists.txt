add_library(oomfuzz_oracles STATIC attribution.cpp baseline.cpp oracles.cpp survival.cpp verdict.cpp)
target_link_libraries(oomfuzz_oracles PUBLIC oomfuzz_model PRIVATE fmt::fmt)
