// Reads the run in which nothing is injected.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "harness/sweep/execution.h"

namespace oomfuzz::sweep {

struct Census {
  std::vector<model::Point> points;
  int steps = 0;
  std::string torch;
  std::optional<model::AllocatorMode> allocator;
  std::set<std::string> remarks;
  bool read_from_folder = false;
  records::Ending ending = records::Ending::finished;
  bool ran_out = false;                // an OOM arose by itself
  std::optional<std::string> failure;  // how the program failed, as the end of a sentence
  std::optional<std::string> failed_check;
  std::optional<std::string> missing_package;  // in Python's words
  std::string output;
  double seconds = 0;
};

Census read_census(const Execution& execution);

}  // namespace oomfuzz::sweep
