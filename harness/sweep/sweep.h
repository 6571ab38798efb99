// One program from start to finish: census, plan, trials in rounds, findings.
#pragma once

#include <cstddef>
#include <functional>
#include <string_view>

#include "harness/sweep/installation.h"
#include "harness/sweep/request.h"

namespace oomfuzz::sweep {

using Progress = std::function<void(std::string_view stage, std::size_t done, std::size_t total)>;

// Throws InputError if a tool cannot be loaded or the program fails by itself, and HarnessError if
// there is no census. A failure after that gives an incomplete run with the trials so far.
model::Run sweep(const Request& request, const Installation& installation,
                 const Progress& progress);

}  // namespace oomfuzz::sweep
