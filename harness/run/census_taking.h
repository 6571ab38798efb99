// Takes a program's census, as often as it needs to find the one that the trials will repeat: with
// its downloads and compiled code in place, and far enough to reach its handlers.
#pragma once

#include "harness/collect/census.h"
#include "harness/run/sweep.h"
#include "harness/run/worker.h"

namespace oomfuzz::harness {

// It sets those members of the run's evidence that say how every later job must be run. Throws as
// `run_job` does, or MayBeLauncher.
Census take_census(Worker& worker, model::Run& run, Listener& listener);

}  // namespace oomfuzz::harness
