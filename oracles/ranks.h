// Did the ranks of a distributed job stay together? Finds `hang` and `rank_divergence`. Whatever
// the ranks also do with no fault is no finding.
#pragma once

#include "oracles/inquiry.h"

namespace oomfuzz::oracles {

void judge_ranks(Inquiry& inquiry);

// However such a trial ended, that is this oracle's to explain and no other's.
inline bool ranks_fell_out(const model::Trial& trial) {
  const auto& accord = trial.aftermath.accord;
  return accord && (accord->deadlock || accord->other_collective);
}

}  // namespace oomfuzz::oracles
