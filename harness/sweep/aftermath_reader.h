// Reads what the probes recorded, in a trial or a control.
#pragma once

#include <map>

#include "harness/sweep/execution.h"

namespace oomfuzz::sweep {

class AftermathReader {
 public:
  model::Aftermath read(const Execution& execution);
  model::Control read_control(const model::ControlKey& key, const Execution& execution);

 private:
  std::shared_ptr<const model::State> shared(const model::State& state);

  // Most trials end in a state that another has had.
  std::multimap<double, std::shared_ptr<const model::State>> states_;
};

}  // namespace oomfuzz::sweep
