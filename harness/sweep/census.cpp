#include "harness/sweep/census.h"

#include <sys/wait.h>

#include "harness/sweep/trial_reader.h"

namespace oomfuzz::sweep {
namespace {

std::optional<std::string> failure_of(const Execution& execution) {
  const int status = execution.wait_status;
  if (execution.timed_out) {
    return "had not ended or finished its first steps at the timeout; raise --timeout, or lower "
           "--steps";
  }
  if (WIFSIGNALED(status)) return "died of " + signal_name(WTERMSIG(status));
  if (WEXITSTATUS(status) != 0) return "exited with status " + std::to_string(WEXITSTATUS(status));
  return std::nullopt;
}

}  // namespace

Census read_census(const Execution& execution) {
  Census census{
      .failure = failure_of(execution), .output = execution.output, .seconds = execution.seconds};
  auto& points = census.points;
  std::size_t awaiting_leaf = 0;
  for (const records::Record& record : execution.records) {
    if (const auto* allocated = std::get_if<records::Allocated>(&record)) {
      points.push_back(allocated->point);
    } else if (const auto* freed = std::get_if<records::Freed>(&record)) {
      points.at(freed->nth - 1).freed_after = std::ssize(points);
      points.at(freed->nth - 1).freed_in_step = freed->step;
    } else if (const auto* leaf = std::get_if<records::LeafRan>(&record)) {
      while (awaiting_leaf < points.size()) points[awaiting_leaf++].leaf_after = leaf->module;
    } else if (const auto* checked = std::get_if<records::Checked>(&record)) {
      for (const std::int64_t nth : checked->points)
        points.at(nth - 1).surfaces_in = checked->phase;
    } else if (const auto* uses = std::get_if<records::UsesAllocator>(&record)) {
      census.allocator = uses->mode;
    } else if (const auto* remark = std::get_if<records::Remark>(&record)) {
      census.remarks.insert(remark->text);
    } else if (const auto* began = std::get_if<records::Began>(&record)) {
      census.torch = began->torch;
    } else if (const auto* failed = std::get_if<records::CheckFailed>(&record)) {
      census.failed_check = failed->text;
    } else if (const auto* ended = std::get_if<records::Ended>(&record)) {
      census.ending = ended->ending;
      if (ended->error && ended->error->type == "ModuleNotFoundError")
        census.missing_package = ended->error->message;
    }
    census.steps += std::holds_alternative<records::Stepped>(record) ? 1 : 0;
    census.read_from_folder |= std::holds_alternative<records::ReadFromFolder>(record);
    census.ran_out |= std::holds_alternative<records::RanOut>(record);
  }
  return census;
}

}  // namespace oomfuzz::sweep
