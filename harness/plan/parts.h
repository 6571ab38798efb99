// A sweep in parts: shards side by side, or one part after another was interrupted.
#pragma once

#include <map>
#include <string>

#include "model/run.h"

namespace oomfuzz::harness {

// The `nth` of each planned point.
std::map<model::PointId, std::int64_t> planned_in(const model::Run& run);

// From the whole plan and what else the census `observed`. Neither this nor a shard's share depends
// on the order of the census, which varies with two devices.
std::string id_of_plan(const model::Run& run, const std::string& observed = "");

// Keeps the shard's share of the plan.
void take_share(model::Run& run);

// Adds the trials and controls of `part` that `evidence` lacks, numbered by its own census.
void adopt(model::Evidence& evidence, const model::Evidence& part);

// Oracles see the same order however the work was shared out.
void sort_trials(model::Evidence& evidence);

// Less what was stopped by a timeout shorter than this one, and so deserves another try.
model::Evidence without_timeouts(model::Evidence part, double timeout);

// All the shards of one run, as if it had been run whole. It is yet to be judged.
model::Run merge(model::Runs shards);

}  // namespace oomfuzz::harness
