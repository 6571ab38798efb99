// Notices when the program changes a file or runs another program: the two things that a fork does
// not copy, and that one trial could therefore show to the next.
//
// The C library's functions are interposed, since `torch.save` and others write without Python.
#pragma once

#include <optional>
#include <string>

#include "harness/records/messages.h"

namespace oomfuzz::agent {

// From now on, in this process and in its forks alike. Files under `scratch` do not count.
void watch_outside_effects(const std::string& scratch);

std::optional<records::Obstacle> outside_effect();

}  // namespace oomfuzz::agent
