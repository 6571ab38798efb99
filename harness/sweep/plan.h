// Chooses points from the census.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "harness/sweep/request.h"

namespace oomfuzz::sweep {

struct Plan {
  std::int64_t selected = 0;
  bool thinned = false;
  std::vector<std::int64_t> chosen;  // by `nth`, ascending
  std::vector<std::string> merged;
};

// Unless the selection names points or asks for all or a sample, each site is chosen once in the
// first step and once in a later one, and likewise for micro-batches. Repeated blocks are then
// merged, unless it names sites or modules.
Plan plan(const model::Points& points, const Selection& selection);

// For a selection that no point passes: which selector is at fault, and what the census does have.
std::string why_nothing_is_selected(const model::Points& points, const Selection& selection);

}  // namespace oomfuzz::sweep
