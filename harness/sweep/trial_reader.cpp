#include "harness/sweep/trial_reader.h"

#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <map>

namespace oomfuzz::sweep {
namespace {

using model::Outcome;
using records::Ending;

Outcome outcome_of(const Execution& execution) {
  if (execution.timed_out) return Outcome::hung;
  if (WIFSIGNALED(execution.wait_status)) return Outcome::crashed;
  const auto* ended = execution.last<records::Ended>();
  if (ended == nullptr) {  // os._exit
    return WEXITSTATUS(execution.wait_status) == 0 ? Outcome::recovered : Outcome::raised;
  }
  const Ending ending = ended->ending;
  if (ending == Ending::failed || ending == Ending::gave_up_later) return Outcome::other_error;
  return ending == Ending::gave_up || ending == Ending::escaped ? Outcome::raised
                                                                : Outcome::recovered;
}

// A handler that only passed the error on has not handled it.
std::optional<model::Handler> handler_of(const Execution& execution) {
  const auto* handled = execution.last<records::Handled>();
  const auto* ended = execution.last<records::Ended>();
  const bool escaped = ended != nullptr && ended->ending == Ending::escaped &&
                       execution.last<records::Retried>() == nullptr &&
                       execution.last<records::FailedAgain>() == nullptr;
  return handled != nullptr && !escaped ? std::optional(handled->handler) : std::nullopt;
}

model::Attribution attribution_of(const Execution& execution) {
  model::Attribution attribution;
  std::optional<std::string> unfinished;
  for (const records::Record& record : execution.records) {
    if (const auto* called = std::get_if<records::ToolCalled>(&record)) {
      unfinished = called->function;
    } else if (const auto* returned = std::get_if<records::ToolReturned>(&record)) {
      attribution = returned->attribution;
      unfinished.reset();
    }
  }
  // If the job ended in good order, another thread merely got there first.
  if (unfinished && execution.last<records::Ended>() == nullptr) {
    attribution.failure =
        *unfinished + (execution.timed_out ? "() did not return in time" : "() ended the process");
  }
  return attribution;
}

void place_at_fault(model::Trial& trial, const model::Failure& failure,
                    const model::Points& points) {
  trial.fired = true;
  trial.bytes = failure.bytes;
  trial.target = failure.target;
  trial.truth = failure.truth;
  trial.operators = failure.operators;
  trial.leaf_before = failure.leaf_before;
  if (trial.key.nth) return;
  const auto point = std::find_if(points.begin(), points.end(), [&](const model::Point& candidate) {
    return candidate.target == failure.target;
  });
  if (point != points.end()) trial.key.nth = point->nth;
}

}  // namespace

model::Trial read_trial(const model::TrialKey& key, const Execution& execution,
                        const model::Points& points) {
  model::Trial trial{.key = key, .ranks = execution.ranks, .seconds = execution.seconds};
  if (const auto* fired = execution.last<records::Fired>()) {
    place_at_fault(trial, fired->failure, points);
  } else if (key.nth) {
    const model::Point& point = points.at(*key.nth - 1);
    trial.bytes = point.bytes;
    trial.target = point.target;
    trial.truth = point.truth;
  }
  if (const auto* surfaced = execution.last<records::Surfaced>()) trial.surfaced = surfaced->truth;
  // An error that nobody checks for has not happened to the program.
  if (key.fault == model::Fault::deferred && !trial.surfaced) trial.fired = false;
  if (trial.fired && key.tool) trial.attribution = attribution_of(execution);

  Outcome outcome = outcome_of(execution);
  if (!trial.fired && outcome == Outcome::recovered) return trial;
  if (!trial.fired && outcome == Outcome::raised) outcome = Outcome::other_error;
  trial.outcome = outcome;
  trial.handler = handler_of(execution);

  const auto* ended = execution.last<records::Ended>();
  if (const auto* raised = execution.last<records::Raised>()) trial.error = raised->error;
  if (outcome == Outcome::other_error && ended != nullptr) trial.error = ended->error;
  if (outcome == Outcome::crashed) trial.signal = signal_name(WTERMSIG(execution.wait_status));
  if (outcome != Outcome::raised && outcome != Outcome::recovered) trial.output = execution.output;
  return trial;
}

std::string signal_name(int signal) {
  static const std::map<int, const char*> known{
      {SIGABRT, "SIGABRT"}, {SIGBUS, "SIGBUS"},   {SIGFPE, "SIGFPE"},
      {SIGILL, "SIGILL"},   {SIGINT, "SIGINT"},   {SIGKILL, "SIGKILL"},
      {SIGPIPE, "SIGPIPE"}, {SIGSEGV, "SIGSEGV"}, {SIGTERM, "SIGTERM"}};
  const auto found = known.find(signal);
  return found != known.end() ? found->second : "signal " + std::to_string(signal);
}

}  // namespace oomfuzz::sweep
