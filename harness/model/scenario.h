// The options that a scenario brings.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/model/truth.h"

namespace oomfuzz::model {

struct Scenario {
  std::string about;
  std::vector<std::string> tools;
  std::vector<Phase> phases;
  std::optional<int> gpus;
};

}  // namespace oomfuzz::model
