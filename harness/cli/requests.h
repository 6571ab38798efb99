// Resolves the names on a command line: scenarios, tools and the script. Throws InputError.
#pragma once

#include <vector>

#include "harness/cli/command_line.h"
#include "harness/sweep/installation.h"

namespace oomfuzz::cli {

// What holds for any program.
sweep::Request common_request(const CommandLine& line, const sweep::Installation& installation);

// One for each program to run, and each rank to fail. What the user typed overrides a scenario's
// own options.
std::vector<sweep::Request> requests_for(const CommandLine& line,
                                         const sweep::Installation& installation);

}  // namespace oomfuzz::cli
