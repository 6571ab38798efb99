// When to fail. Not thread-safe: the caller holds a lock.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>

#include "harness/model/point.h"

namespace oomfuzz::injectors {

class Trigger {
 public:
  struct Count {
    std::int64_t nth = 0;
    model::Target target;
    bool fires = false;
  };

  // With no target it only counts.
  explicit Trigger(std::optional<model::Target> target) : target_(std::move(target)) {}

  // Counts one allocation at `site`. Fires once, at the target.
  Count count(const std::string& site);

 private:
  std::optional<model::Target> target_;
  std::int64_t total_ = 0;
  std::unordered_map<std::string, std::int64_t> occurrences_;
};

}  // namespace oomfuzz::injectors
