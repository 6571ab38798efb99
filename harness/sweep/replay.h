// The shell command that runs one trial again, from any folder.
#pragma once

#include <string>

#include "harness/sweep/request.h"

namespace oomfuzz::sweep {

std::string replay_command(const Request& request, model::Device device, const model::Trial& trial);

// The program as it would follow `python`, with the script's path made absolute.
std::string program_text(const Program& program);

// One word for a POSIX shell.
std::string shell_quoted(const std::string& word);

}  // namespace oomfuzz::sweep
