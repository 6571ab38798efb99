// A sweep in parts: shards side by side, or one part after another was interrupted.
#pragma once

#include <string>

#include "harness/sweep/request.h"

namespace oomfuzz::sweep {

// A hash of what was asked for: the program's own file, its arguments, the tools and the
// options. No folder is part of it, nor how the work is shared out.
std::string identity_of(const Request& request);

// Sets `plan_id` from the whole plan and what else the census `observed`, and then keeps the
// shard's share of it. Neither depends on the order of the census, which varies with two devices.
void take_share(model::Run& run, const std::string& observed = "");

// Why the two are not parts of one sweep, if so.
std::optional<std::string> why_foreign(const model::Run& run, const model::Run& other);

// Adds the trials and controls of `part` that `run` lacks. Its findings are then out of date.
void adopt(model::Run& run, const model::Run& part);

// Less what was stopped by a timeout shorter than this one, and so deserves another try.
model::Run without_timeouts(model::Run part, double timeout);

// All the shards of one run, as if it had been run whole. The baseline is left for the caller.
model::Run merge(std::vector<model::Run> shards);

}  // namespace oomfuzz::sweep
