#include "harness/sweep/rounds.h"

#include <algorithm>

#include "harness/process/inspection.h"
#include "harness/sweep/jobs.h"
#include "harness/sweep/trial_reader.h"

namespace oomfuzz::sweep {
namespace {

using records::Job;

// For each tool and phase. A record can be large, and what it loses it loses every time.
constexpr int saved_records = 3;

int default_jobs(model::Device device, const Census& census) {
  // Trials share a real GPU's memory, and would run each other out of it.
  if (device == model::Device::cuda) return 1;
  // A trunk, and a branch that may come to rewrite all of it.
  const std::int64_t each = 2 * std::max<std::int64_t>(census.peak_bytes, 1);
  return static_cast<int>(
      std::clamp<std::int64_t>(process::available_bytes() / each, 1, process::usable_cores()));
}

bool saves(const model::Run& run, const std::optional<std::string>& name) {
  return std::any_of(run.tools.begin(), run.tools.end(),
                     [&](const model::Tool& tool) { return tool.saves && tool.name == name; });
}

void add_readings(model::Run& run, const std::string& tool, const Execution& execution) {
  std::map<model::Target, std::int64_t> planned;
  for (const std::int64_t nth : run.planned) planned[run.points.at(nth - 1).target] = nth;
  for (const records::Record& record : execution.records) {
    const auto* read = std::get_if<records::ToolRead>(&record);
    if (read != nullptr && read->at && planned.contains(*read->at)) {
      run.readings.push_back({tool, planned[*read->at], read->answer});
    }
  }
  const auto* last = execution.last<records::ToolReturned>();
  if (last != nullptr && last->attribution.failure) {
    run.notes.push_back(tool + " was not read to the end: its " + *last->attribution.failure);
  }
}

}  // namespace

Rounds::Rounds(const Request& request, Worker& worker, const Census& census,
               const Progress& progress, model::Run& run)
    : request_(request),
      worker_(worker),
      options_{
          .at_once = request.jobs.value_or(default_jobs(run.device, census)),
          .timeout = request.timeout.value_or(std::max(30.0, 10 * census.seconds)),
          // A real CUDA context does not survive a fork.
          .may_branch = request.isolation == Isolation::fork && run.device != model::Device::cuda},
      progress_(progress),
      run_(run) {}

void Rounds::run(const oracles::Requests& requests) {
  run_trials({requests.trials.begin(), requests.trials.end()});
  run_controls({requests.controls.begin(), requests.controls.end()});
  ++round_;
}

void Rounds::run_jobs(const char* title, const std::vector<Job>& jobs, const Batch::Done& done) {
  if (jobs.empty()) return;
  std::size_t finished = 0;
  progress_(title, finished, jobs.size());
  Batch batch(worker_, jobs, options_, [&](std::size_t index, const Execution& execution) {
    done(index, execution);
    progress_(title, ++finished, jobs.size());
  });
  batch.run();
  obstacles_.insert(batch.obstacles().begin(), batch.obstacles().end());
}

void Rounds::run_trials(const std::vector<model::TrialKey>& keys) {
  std::vector<Job> jobs;
  std::map<std::pair<std::optional<std::string>, model::Phase>, int> saving;
  for (const model::TrialKey& key : keys) {
    Job& job = jobs.emplace_back(trial_job(request_, run_, key));
    const model::Phase phase =
        key.nth ? run_.points.at(*key.nth - 1).truth.phase : model::Phase::other;
    if (saves(run_, key.tool) && saving[{key.tool, phase}]++ < saved_records) {
      job.record_file = "record-" + std::to_string(jobs.size());
    }
  }
  std::map<std::size_t, Job> saved;  // by the trial's place
  run_jobs(
      round_ == 0 ? "Trials" : "References", jobs,
      [&](std::size_t index, const Execution& execution) {
        model::Trial& trial =
            run_.trials.emplace_back(read_trial(keys[index], execution, run_.points));
        trial.round = round_;
        ++(execution.fork == Fork::at_point  ? run_.forks.at_point
           : execution.fork == Fork::earlier ? run_.forks.earlier
                                             : run_.forks.at_start);
        trial.aftermath = reader_.read(execution);
        const auto& said = trial.attribution;
        if (!jobs[index].record_file || !said || !said->asked || !said->attached || said->failure)
          return;
        saved[run_.trials.size() - 1] = {
            .purpose = records::Purpose::load_record,
            .tool_file = jobs[index].tool_file,
            .record_file = jobs[index].record_file,
            .error_text = trial.error.value_or(model::Error{}).message};
      });
  load_records(saved);
  // Oracles see the same order whatever --jobs is.
  std::sort(run_.trials.begin(), run_.trials.end(), [](const auto& a, const auto& b) {
    return std::tie(a.round, a.key) < std::tie(b.round, b.key);
  });
}

void Rounds::load_records(const std::map<std::size_t, Job>& saved) {
  std::vector<Job> jobs;
  std::vector<std::size_t> places;
  for (const auto& [place, job] : saved) {
    places.push_back(place);
    jobs.push_back(job);
  }
  run_jobs("Loading records", jobs, [&](std::size_t index, const Execution& execution) {
    auto& attribution = run_.trials[places[index]].attribution;
    const auto* read = execution.last<records::ToolRead>();
    const auto* ended = execution.last<records::Ended>();
    const bool said_why = ended != nullptr && ended->error;
    if (!attribution) return;
    attribution->reloaded =
        read != nullptr
            ? read->answer
            : model::Answer{
                  "load() failed" +
                  (said_why ? " with " + ended->error->type + ": " + ended->error->message : "")};
  });
}

void Rounds::run_controls(const std::vector<model::ControlKey>& keys) {
  std::vector<Job> jobs;
  jobs.reserve(keys.size());
  for (const model::ControlKey& key : keys) jobs.push_back(control_job(request_, run_, key));
  run_jobs("Runs with no fault", jobs, [&](std::size_t index, const Execution& execution) {
    run_.controls.push_back(reader_.read_control(keys[index], execution));
    if (jobs[index].reads_tool) add_readings(run_, keys[index].tool.value_or(""), execution);
  });
  std::sort(run_.readings.begin(), run_.readings.end(), [](const auto& a, const auto& b) {
    return std::tie(a.nth, a.tool) < std::tie(b.nth, b.tool);
  });
}

}  // namespace oomfuzz::sweep
