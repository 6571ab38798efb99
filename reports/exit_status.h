// The command's conclusion: its exit status, and one line that says why.
#pragma once

#include <string>
#include <vector>

#include "harness/model/run.h"

namespace oomfuzz::reports {

enum class ExitStatus { passed = 0, findings = 1, bad_input = 2, nothing_tested = 3 };

struct Conclusion {
  ExitStatus status = ExitStatus::nothing_tested;
  std::string line;
};

Conclusion conclude(const std::vector<model::Run>& runs);

}  // namespace oomfuzz::reports
