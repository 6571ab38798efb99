// The report for CI readers: a suite for each run, with a case for each finding, each known one
// that has gone, and each phase in which faults fired. It has a failure if the exit status is 1,
// and an error if that is 3.
#pragma once

#include <ostream>
#include <vector>

#include "harness/model/run.h"

namespace oomfuzz::reports {

void write_junit(std::ostream& file, const std::vector<model::Run>& runs);

}  // namespace oomfuzz::reports
