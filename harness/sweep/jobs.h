// What to tell the worker, for each kind of run.
#pragma once

#include "harness/records/messages.h"
#include "harness/sweep/request.h"

namespace oomfuzz::sweep {

// Unless the user chose --steps, a program is stopped after this many passes with no optimizer
// step. Few jobs accumulate over more.
constexpr int idle_passes = 256;

records::Job census_job(const Request& request);
records::Job trial_job(const Request& request, const model::Run& run, const model::TrialKey& key);
records::Job control_job(const Request& request, const model::Run& run,
                         const model::ControlKey& key);

}  // namespace oomfuzz::sweep
