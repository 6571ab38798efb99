// Notices when a branch changes a file or runs another program: the two things that a fork does
// not copy, and that one trial could therefore show to the next.
//
// The C library's functions are interposed, since `torch.save` and others write without Python.
#pragma once

#include <optional>
#include <string>

#include "harness/records/messages.h"

namespace oomfuzz::agent {

// In a trunk, whose own effects are part of each trial. Files under `scratch` do not count.
void prepare_to_watch_effects(const std::string& scratch);
// In a branch: from now on, in this process and in its forks alike.
void watch_effects();

// Of any branch so far.
std::optional<records::Obstacle> outside_effect();

}  // namespace oomfuzz::agent
