#include "harness/truth/origins.h"

#include <ATen/SequenceNumber.h>
#include <ATen/record_function.h>

#include <iterator>

namespace oomfuzz::truth {

void Origins::begin(Origin origin) {
  const std::lock_guard lock(mutex_);
  intervals_by_thread_[at::RecordFunction::currentThreadId()][at::sequence_number::peek()] =
      std::move(origin);
}

Origin Origins::of(const NodeFacts& node) {
  const std::lock_guard lock(mutex_);
  if (node.accumulates_into != nullptr) {
    const auto fed = accumulator_lines_.extract(node.address);
    return {.line = fed ? fed.mapped() : nullptr};
  }
  const auto& intervals = intervals_by_thread_[node.thread_id];
  const auto next = intervals.upper_bound(node.sequence_nr);
  Origin origin = next == intervals.begin() ? Origin{} : std::prev(next)->second;
  for (const void* accumulator : node.accumulators_fed) {
    accumulator_lines_[accumulator] = origin.line;
  }
  return origin;
}

}  // namespace oomfuzz::truth
