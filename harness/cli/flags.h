// Declares the flags, each with its help, to be parsed into a `CommandLine`.
#pragma once

#include <CLI/CLI.hpp>

#include "harness/cli/command_line.h"

namespace oomfuzz::cli {

void add_device_flags(CLI::App& app, sweep::DeviceRequest& device);
void add_baseline_flags(CLI::App& app, CommandLine& line);
void add_output_flags(CLI::App& app, Outputs& outputs);
// Those above, and all others.
void add_sweep_flags(CLI::App& app, CommandLine& line);

}  // namespace oomfuzz::cli
