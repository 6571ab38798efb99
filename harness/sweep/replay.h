// The shell command that shows a finding again with one trial, from any folder.
#pragma once

#include <string>

#include "harness/sweep/request.h"

namespace oomfuzz::sweep {

// `reads_folder` if the program was seen to read from its working folder.
model::Invocation invocation_of(const Request& request, const model::Run& run, bool reads_folder);

std::string replay_command(const model::Run& run, const model::Finding& finding);

// The program as it would follow `python`, with the script's path made absolute.
std::string program_text(const Program& program);

// One word for a POSIX shell, in printable text whatever bytes it holds.
std::string shell_quoted(const std::string& word);

}  // namespace oomfuzz::sweep
