// One program from start to finish: census, plan, trials in rounds, findings.
#pragma once

#include <cstddef>
#include <string_view>

#include "harness/sweep/installation.h"
#include "harness/sweep/request.h"

namespace oomfuzz::sweep {

// The run is not judged yet, and must be left as it was.
class Listener {
 public:
  virtual ~Listener() = default;

  virtual void on_progress(std::string_view /*stage*/, std::size_t /*done*/, std::size_t /*all*/) {}
  virtual void on_planned(model::Run& /*run*/) {}
  // The run's last trial, or its last control, has just finished.
  virtual void on_trial(model::Run& /*run*/) {}
  virtual void on_control(model::Run& /*run*/) {}
};

// What stands in a report for a sweep that has not got as far as its plan.
model::Run unbegun(const Request& request, const Installation& installation);

// Goes on from `earlier`, a run of the same request, once a new census has shown it to be the same.
//
// Throws InputError if a tool cannot be loaded or the program fails by itself, and HarnessError if
// there is no census. A failure after that gives an incomplete run with the trials so far.
model::Run sweep(const Request& request, const Installation& installation, Listener& listener,
                 const model::Run& earlier = {});

// Judges the trials that a run has: verdicts, findings with their replays, and notes.
void wrap_up(model::Run& run);

}  // namespace oomfuzz::sweep
