add_library(oomfuzz_oracles STATIC attribution.cpp baseline.cpp coverage.cpp culprits.cpp deaths.cpp
            diagnosis.cpp fit.cpp grading.cpp holdings.cpp inquiry.cpp notes.cpp oracles.cpp ranks.cpp replay.cpp side_effects.cpp
            verdict.cpp recovery/ceiling.cpp recovery/checkpoints.cpp recovery/checks.cpp
            recovery/context.cpp recovery/difference.cpp recovery/endings.cpp recovery/functions.cpp
            recovery/later_calls.cpp recovery/leaks.cpp recovery/leaves.cpp
            recovery/mismatch.cpp recovery/redone_update.cpp recovery/results.cpp
            recovery/clean_state.cpp recovery/printed.cpp recovery/scopes.cpp
            recovery/secondary_errors.cpp recovery/state.cpp recovery/subject.cpp
            recovery/lists.cpp recovery/peers.cpp recovery/traces.cpp
            recovery/choice.cpp recovery/references.cpp recovery/wordings.cpp recovery/work.cpp)
target_link_libraries(oomfuzz_oracles PUBLIC oomfuzz_model PRIVATE fmt::fmt)
