#include "harness/sweep/census.h"

#include <sys/wait.h>

#include "harness/model/wording.h"
#include "harness/sweep/trial_reader.h"

namespace oomfuzz::sweep {
namespace {

std::optional<std::string> failure_of(const Execution& execution) {
  const int status = execution.wait_status;
  if (execution.accord && execution.accord->deadlock) {
    std::string text = "hangs";
    for (const model::RankEnd& rank : execution.ranks) text += "; " + in_words(rank);
    return text;
  }
  if (execution.timed_out) {
    return "had not ended or finished its first steps at the timeout; raise --timeout, or lower "
           "--steps";
  }
  if (WIFSIGNALED(status)) return "died of " + signal_name(WTERMSIG(status));
  if (WEXITSTATUS(status) != 0) return "exited with status " + std::to_string(WEXITSTATUS(status));
  return std::nullopt;
}

}  // namespace

void CensusReader::add(records::Record&& record) {
  auto& points = census_.points;
  if (auto* allocated = std::get_if<records::Allocated>(&record)) {
    points.push_back(std::move(allocated->point));
  } else if (const auto* freed = std::get_if<records::Freed>(&record)) {
    points.at(freed->nth - 1).freed_after = std::ssize(points);
    points.at(freed->nth - 1).freed_in_step = freed->step;
  } else if (const auto* leaf = std::get_if<records::LeafRan>(&record)) {
    while (awaiting_leaf_ < points.size()) points[awaiting_leaf_++].leaf_after = leaf->module;
  } else if (const auto* checked = std::get_if<records::Checked>(&record)) {
    for (const std::int64_t nth : checked->points) points.at(nth - 1).surfaces_in = checked->phase;
  } else if (const auto* uses = std::get_if<records::UsesAllocator>(&record)) {
    census_.allocator = uses->mode;
  } else if (const auto* remark = std::get_if<records::Remark>(&record)) {
    census_.remarks.insert(remark->text);
  } else if (const auto* footprint = std::get_if<records::Footprint>(&record)) {
    census_.footprint = *footprint;
  } else if (const auto* began = std::get_if<records::Began>(&record)) {
    census_.torch = began->torch;
  } else if (const auto* failed = std::get_if<records::CheckFailed>(&record)) {
    census_.failed_check = failed->text;
  } else if (const auto* ended = std::get_if<records::Ended>(&record)) {
    census_.ending = ended->ending;
    if (ended->error && ended->error->type == "ModuleNotFoundError")
      census_.missing_package = ended->error->message;
  }
  census_.steps += std::holds_alternative<records::Stepped>(record) ? 1 : 0;
  census_.read_from_folder |= std::holds_alternative<records::ReadFromFolder>(record);
  census_.ran_out |= std::holds_alternative<records::RanOut>(record);
}

Census CensusReader::finish(const Execution& execution) && {
  census_.failure = failure_of(execution);
  census_.output = execution.output;
  census_.reached_end = execution.accord && !execution.accord->cut_short;
  census_.seconds = execution.seconds;
  census_.peak_bytes = execution.peak_bytes;
  return std::move(census_);
}

}  // namespace oomfuzz::sweep
