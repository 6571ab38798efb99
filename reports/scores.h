// How each tool did, by phase, over all the runs.
#pragma once

#include <map>
#include <set>

#include "model/run.h"

namespace oomfuzz::reports {

struct Cause {
  const model::Finding* example = nullptr;
  std::set<model::Phase> phases;
  std::int64_t trials = 0;
};

struct Score {
  model::Tool tool;
  std::map<model::Phase, std::map<model::Grade, int>> counts;
  std::map<model::Hog, std::map<model::Grade, int>> culprits;
  std::set<std::string> fields;  // claimed or seen
  int later_micro_batches = 0;
  int told_apart = 0;
  int tool_errors = 0;
  std::map<std::tuple<model::Severity, model::Kind, std::string>, Cause> causes;

  void add(const model::Attribution& said, model::Grade grade, const model::Truth& truth);
  [[nodiscard]] std::string micro_batches() const;
  [[nodiscard]] std::optional<std::string> not_run() const;  // why
};

using Scores = std::map<std::string, Score>;  // they point into the runs

Scores scores_of(const std::vector<model::Run>& runs);
std::set<model::Phase> phases_of(const Scores& scores);

// A tool is not asked if the process dies first.
inline bool is_graded(const model::Trial& trial) {
  const auto& said = trial.attribution;
  return trial.key.tool && trial.truth && said && (said->asked || said->failure);
}

}  // namespace oomfuzz::reports
