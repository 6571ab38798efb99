// How the stand-in gives up: it ends the process with status 3, which no `except` can swallow,
// after one line on standard error that begins "oomfuzz vgpu: ".
#pragma once

#include <string>

namespace oomfuzz::vgpu {

[[noreturn]] void stop(const std::string& reason);
[[noreturn]] void not_modelled(const std::string& what);

}  // namespace oomfuzz::vgpu
