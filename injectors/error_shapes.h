// Imitations of the errors in which running out of memory reaches a program, with the type and
// the words that PyTorch gives each.
#pragma once

#include "injectors/observer.h"

namespace oomfuzz::injectors {

constexpr const char* runtime_error_text = "CUDA error: out of memory";

// Throws a c10::Error, after telling the profiler as a real allocator would.
[[noreturn]] void throw_imitation(model::ErrorShape shape, const Request& request);

}  // namespace oomfuzz::injectors
