#include "harness/sweep/notes.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "harness/model/wording.h"
#include "harness/sweep/jobs.h"

namespace oomfuzz::sweep {
namespace {

using model::Trial;

template <typename Predicate>
std::int64_t count_trials(const model::Run& run, Predicate predicate) {
  return std::count_if(run.trials.begin(), run.trials.end(),
                       [&](const Trial& trial) { return trial.round == 0 && predicate(trial); });
}

std::string why_missed(const Trial& trial) {
  const std::string with = trial.key.tool ? " with " + *trial.key.tool + " attached" : "";
  if (trial.outcome)
    return fmt::format("The program failed{} before any fault ({}).", with,
                       model::how_it_ended(trial));
  if (trial.key.fault == model::Fault::deferred)
    return "Its thread never checked for a CUDA error again, or the allocation did not come.";
  return fmt::format(
      "The program allocates differently from run to run{}. Does it depend on the time, or on "
      "anything else outside it?",
      with.empty() ? "" : ", or" + with);
}

void note_missed_faults(model::Run& run) {
  // With no fault asked for, only a trial that failed all the same has missed.
  const auto missed = [&](const Trial& trial) {
    return !trial.fired && (run.fault != model::Fault::none || trial.outcome);
  };
  const std::int64_t count = count_trials(run, missed);
  if (count == 0) return;
  const Trial& example = *std::find_if(run.trials.begin(), run.trials.end(), missed);
  const std::string text = fmt::format("{} never reached the fault, and tested nothing. {}",
                                       model::counted(count, "trial"), why_missed(example));
  // Faults that came before any tool was attached say nothing about one.
  const auto tested = [](const Trial& trial) {
    return trial.fired && (!trial.attribution || trial.attribution->attached);
  };
  if (count_trials(run, tested) == 0 && !run.problem) {
    run.problem = text;
  } else {
    run.notes.push_back(text);
  }
}

}  // namespace

void remark_on_stop(model::Run& run, records::Ending census_ending) {
  if (census_ending == records::Ending::stopped_idle) {
    run.remarks.push_back(
        fmt::format("The program was stopped after {} passes with no optimizer "
                    "step. With --steps it is not.",
                    idle_passes));
  } else if (census_ending == records::Ending::stopped_at_step && run.fault == model::Fault::none) {
    run.remarks.push_back(
        fmt::format("The program was stopped after {}. To wait for a later OOM, "
                    "raise --steps.",
                    model::counted(run.steps, "step")));
  }
}

void add_notes(model::Run& run) {
  note_missed_faults(run);
  const auto judged_backward = [](const Trial& trial) {
    return trial.attribution && trial.truth && trial.truth->phase == model::Phase::backward;
  };
  if (run.device == model::Device::cpu && count_trials(run, judged_backward) > 0) {
    run.notes.emplace_back(
        "On cpu, backward runs on the thread that calls it, not on an autograd thread, so this "
        "device cannot show a tool that keeps its state per thread. vgpu and cuda can.");
  }
  const auto unasked = [](const Trial& trial) {
    return trial.attribution && !trial.attribution->asked && !trial.attribution->failure;
  };
  const auto absorbed = [](const Trial& trial) {
    return trial.outcome == model::Outcome::recovered && !trial.error;
  };
  if (const std::int64_t count = count_trials(run, absorbed); count > 0) {
    run.notes.push_back(fmt::format(
        "In {} the program saw no error: the code beneath it tried again or ignored the failure.",
        model::counted(count, "trial")));
  }
  if (const std::int64_t count = count_trials(run, unasked); count > 0) {
    run.notes.push_back(
        fmt::format("In {} no Python code caught the error, so the tool was not "
                    "asked.",
                    model::counted(count, "trial")));
  }
  std::set<std::optional<std::string>> failures;
  for (const Trial& trial : run.trials) {
    if (trial.handler) failures.insert(trial.aftermath.failed_probe);
  }
  for (const model::Control& control : run.controls)
    failures.insert(control.aftermath.failed_probe);
  if (!failures.empty() && *failures.rbegin()) {
    run.notes.push_back(
        "State, context and leaks cannot be judged where oomfuzz failed to read them: " +
        failures.rbegin()->value_or(""));
  }
  for (const model::Tool& tool : run.tools) {
    if (run.dry_run && !tool.unavailable && !tool.reads_along) {
      run.notes.push_back(tool.name +
                          " has something to say only after a failure, so it was not read.");
    }
  }
}

void remark_on_forks(model::Run& run, const std::set<records::Obstacle>& obstacles) {
  if (run.device == model::Device::cuda && run.trials.size() > 1) {
    run.remarks.emplace_back(
        "A real CUDA context does not survive a fork, so each trial ran the program from its "
        "start, in a fork of a worker that had already imported PyTorch.");
  }
  if (obstacles.empty()) return;
  constexpr std::array reasons{"has live threads",
                               "has child processes, such as DataLoader workers",
                               "changes files",
                               "runs other programs",
                               "has a pipe, a socket or a writable file open",
                               "has shared memory",
                               "has set a timer",
                               "could not be stopped and forked"};
  std::vector<std::string_view> found;
  found.reserve(obstacles.size());
  for (const auto obstacle : obstacles) found.emplace_back(reasons.at(static_cast<int>(obstacle)));
  run.remarks.push_back(fmt::format(
      "A fork at the allocation is not safe where the program{} {}. Those trials were forked "
      "earlier and replayed the program up to their points, which is only slower.",
      run.tools.empty() ? "" : " or a tool", fmt::join(found, ", or ")));
}

}  // namespace oomfuzz::sweep
