add_library(oomfuzz_oracles STATIC attribution.cpp baseline.cpp diagnosis.cpp inquiry.cpp oracles.cpp
            ranks.cpp side_effects.cpp survival.cpp verdict.cpp
            recovery/checks.cpp recovery/context.cpp recovery/difference.cpp recovery/endings.cpp recovery/leaks.cpp
            recovery/state.cpp recovery/subject.cpp)
target_link_libraries(oomfuzz_oracles PUBLIC oomfuzz_model PRIVATE fmt::fmt)
