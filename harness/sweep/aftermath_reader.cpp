#include "harness/sweep/aftermath_reader.h"

#include <numeric>

#include "harness/sweep/census.h"

namespace oomfuzz::sweep {
namespace {

using records::Ending;

std::vector<model::Pass> passes_in(const Execution& execution, int steps) {
  std::vector<model::Pass> passes;
  for (const records::Record& record : execution.records) {
    if (const auto* began = std::get_if<records::PassBegan>(&record)) {
      // Until it ends, it lasts as long as the run.
      passes.push_back({began->first, INT64_MAX, steps - began->step, began->context});
    } else if (const auto* ended = std::get_if<records::PassEnded>(&record)) {
      model::Pass& pass = passes.at(ended->pass);
      pass.last = ended->last;
      pass.steps -= steps - ended->step;
      pass.at_exit = ended->context;
    }
  }
  std::erase_if(passes, [](const model::Pass& pass) { return pass.last < pass.first; });
  return passes;
}

}  // namespace

model::Aftermath AftermathReader::read(const Execution& execution) {
  model::Aftermath seen;
  for (const records::Record& record : execution.records) {
    if (const auto* point = std::get_if<records::Checkpointed>(&record)) {
      seen.checkpoints.push_back({point->step, point->at_exit, point->dropped_optimizer,
                                  point->context, point->state ? shared(*point->state) : nullptr});
    } else if (const auto* handled = std::get_if<records::Handled>(&record)) {
      seen.at_handler = handled->context;
    } else if (const auto* retried = std::get_if<records::Retried>(&record)) {
      seen.retried = true;
      seen.at_retry = retried->held;
    } else if (const auto* resumed = std::get_if<records::Resumed>(&record)) {
      seen.retry_site = resumed->site;
      seen.retry_bytes = resumed->bytes;
    } else if (const auto* lingered = std::get_if<records::Lingered>(&record)) {
      seen.for_good = lingered->held;
    } else if (const auto* failed = std::get_if<records::CheckFailed>(&record)) {
      seen.failed_check = failed->text;
    }
    seen.half_precision |= std::holds_alternative<records::UsesHalfPrecision>(record);
    seen.steps += std::holds_alternative<records::Stepped>(record) ? 1 : 0;
  }
  if (const auto* failed = execution.last<records::ProbeFailed>()) {
    seen = {.retried = seen.retried,
            .failed_check = seen.failed_check,
            .failed_probe = failed->text,
            .steps = seen.steps};
  }
  seen.accord = execution.accord;
  const auto* ended = execution.last<records::Ended>();
  seen.exited = ended == nullptr || ended->ending == Ending::finished;
  seen.endless = ended != nullptr && ended->ending == Ending::stopped_failing;
  seen.deliberate = ended != nullptr && ended->ending == Ending::gave_up_later;
  return seen;
}

model::Control AftermathReader::read_control(const model::ControlKey& key,
                                             const Execution& execution) {
  CensusReader reader;
  for (records::Record record : execution.records) reader.add(std::move(record));
  Census census = std::move(reader).finish(execution);
  model::Control control{key, census.failure.has_value(), census.failure.value_or(""),
                         read(execution)};
  if (const auto* ended = execution.last<records::Ended>(); ended != nullptr && ended->error) {
    control.failure = ended->error->type + ": " + ended->error->message;
  }
  const auto& checkpoints = control.aftermath.checkpoints;
  control.aftermath.steps = checkpoints.empty() ? 0 : checkpoints.back().step;
  control.passes = passes_in(execution, control.aftermath.steps);
  control.points = std::move(census.points);
  control.timed_out = execution.timed_out;
  return control;
}

std::shared_ptr<const model::State> AftermathReader::shared(const model::State& state) {
  double digest = 0;
  for (const model::Sketch& sketch : state)
    digest = std::accumulate(sketch.sums.begin(), sketch.sums.end(), digest);
  for (auto [known, end] = states_.equal_range(digest); known != end; ++known) {
    if (*known->second == state) return known->second;
  }
  return states_.emplace(digest, std::make_shared<const model::State>(state))->second;
}

}  // namespace oomfuzz::sweep
