// What a finished run could not show, so that a pass is not read as more than it is.
#pragma once

#include <set>

#include "harness/model/run.h"
#include "harness/records/messages.h"

namespace oomfuzz::sweep {

// Adds notes, and a problem if faults were asked for and none fired.
void add_notes(model::Run& run);

// Says why the census ended before the program did.
void remark_on_stop(model::Run& run, records::Ending census_ending);

// Says why trials were not forked at their points.
void remark_on_forks(model::Run& run, const std::set<records::Obstacle>& obstacles);

}  // namespace oomfuzz::sweep
