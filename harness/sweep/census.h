// Reads the run in which nothing is injected.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/sweep/execution.h"

namespace oomfuzz::sweep {

struct Census {
  std::vector<model::Point> points;
  std::string torch;
  records::Ending ending = records::Ending::finished;
  bool ran_out = false;                // an OOM arose by itself
  std::optional<std::string> failure;  // how the program failed, as the end of a sentence
  std::string output;
  double seconds = 0;
};

Census read_census(const Execution& execution);

}  // namespace oomfuzz::sweep
