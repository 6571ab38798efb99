// The program's set-up, which is all that it does before a model first runs. Jobs that do not need
// to see it can share one run of it.
#pragma once

#include <map>

#include "model/evidence.h"

namespace oomfuzz::harness {

class SetUp {
 public:
  SetUp(const model::Points& points, const std::vector<model::Guard>& guards);

  // The `nth` of its last allocation; 0 if it has none.
  [[nodiscard]] std::int64_t end() const { return end_; }
  // Whether the program is known not to enter that handler before then.
  [[nodiscard]] bool precedes(const model::Handler& handler) const;

 private:
  std::int64_t end_ = 0;
  std::map<model::Handler, std::int64_t> first_points_;
};

}  // namespace oomfuzz::harness
