// `oomfuzz list` and `oomfuzz doctor`: what there is, and whether it works here.
#pragma once

#include <ostream>

#include "harness/sweep/installation.h"

namespace oomfuzz::cli {

void list(std::ostream& out, const sweep::Installation& installation);

// False if no sweep can run.
bool doctor(std::ostream& out, const sweep::Installation& installation);

}  // namespace oomfuzz::cli
