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

int default_jobs(const model::Run& run, const Census& census) {
  // Trials share a real GPU's memory, and would run each other out of it.
  if (run.device == model::Device::cuda) return 1;
  // A trunk, and a branch that may come to rewrite all of it; or each rank.
  const std::int64_t each =
      std::max(2, run.ranks) *
      std::max<std::int64_t>(census.peak_bytes + census.footprint.private_bytes, 1);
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
    run.remarks.push_back(tool + " was not read to the end: its " + *last->attribution.failure);
  }
}

}  // namespace

void sort_trials(model::Run& run) {
  std::sort(run.trials.begin(), run.trials.end(), [](const auto& a, const auto& b) {
    return std::tie(a.round, a.key) < std::tie(b.round, b.key);
  });
}

Rounds::Rounds(const Request& request, Worker& worker, const Census& census, Listener& listener,
               model::Run& run)
    : request_(request),
      worker_(worker),
      options_{.at_once = request.jobs.value_or(default_jobs(run, census)),
               .timeout = request.timeout.value_or(std::max(30.0, 10 * census.seconds)),
               // Neither a real CUDA context nor a job's other ranks survive a fork.
               .may_branch = request.isolation == Isolation::fork &&
                             run.device != model::Device::cuda && !request.rank &&
                             !request.program.function},
      listener_(listener),
      is_short_(census.reached_end),
      run_(run) {}

void Rounds::choose_records(const std::set<model::TrialKey>& planned) {
  std::map<std::pair<std::optional<std::string>, model::Phase>, int> counts;
  for (const model::TrialKey& key : planned) {
    const model::Phase phase =
        key.nth ? run_.points.at(*key.nth - 1).truth.phase : model::Phase::other;
    if (saves(run_, key.tool) && counts[{key.tool, phase}]++ < saved_records) saving_.insert(key);
  }
}

void Rounds::run(oracles::Requests requests) {
  for (const model::Trial& trial : run_.trials) {
    model::TrialKey asked = trial.key;
    if (asked.fault == model::Fault::none && trial.round == 0) asked.nth.reset();
    requests.trials.erase(asked);
  }
  for (const model::Control& control : run_.controls) requests.controls.erase(control.key);
  run_trials({requests.trials.begin(), requests.trials.end()});
  sort_trials(run_);
  run_controls({requests.controls.begin(), requests.controls.end()});
  ++round_;
}

Job Rounds::to_the_end(Job job) const {
  if (job.ranks && is_short_) job.ranks->epilogue = records::Epilogue::whole;
  return job;
}

void Rounds::add(model::Trial trial) {
  run_.trials.push_back(std::move(trial));
  listener_.on_trial(run_);
}

void Rounds::run_jobs(const char* title, const std::vector<Job>& jobs, const Batch::Done& done) {
  if (jobs.empty()) return;
  std::size_t finished = 0;
  listener_.on_progress(title, finished, jobs.size());
  Batch batch(worker_, jobs, options_, [&](std::size_t index, const Execution& execution) {
    done(index, execution);
    listener_.on_progress(title, ++finished, jobs.size());
  });
  batch.run();
  obstacles_.insert(batch.obstacles().begin(), batch.obstacles().end());
}

void Rounds::run_trials(const std::vector<model::TrialKey>& keys) {
  std::vector<Job> jobs;
  for (const model::TrialKey& key : keys) {
    Job& job = jobs.emplace_back(to_the_end(trial_job(request_, run_, key)));
    if (saving_.contains(key)) job.record_file = "record-" + std::to_string(jobs.size());
  }
  // These are not finished until their records have been loaded.
  std::vector<model::Trial> saved;
  std::vector<Job> loads;
  run_jobs(
      round_ == 0 ? "Trials" : "References", jobs,
      [&](std::size_t index, const Execution& execution) {
        model::Trial trial = read_trial(keys[index], execution, run_.points);
        trial.round = round_;
        ++(execution.fork == Fork::at_point  ? run_.forks.at_point
           : execution.fork == Fork::earlier ? run_.forks.earlier
                                             : run_.forks.at_start);
        trial.aftermath = reader_.read(execution);
        const auto& said = trial.attribution;
        if (!jobs[index].record_file || !said || !said->asked || !said->attached || said->failure) {
          return add(std::move(trial));
        }
        loads.push_back({.purpose = records::Purpose::load_record,
                         .tool_file = jobs[index].tool_file,
                         .record_file = jobs[index].record_file,
                         .error_text = trial.error.value_or(model::Error{}).message});
        saved.push_back(std::move(trial));
      });
  load_records(std::move(saved), loads);
}

void Rounds::load_records(std::vector<model::Trial> trials, const std::vector<Job>& jobs) {
  run_jobs("Loading records", jobs, [&](std::size_t index, const Execution& execution) {
    auto& attribution = trials[index].attribution;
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
    add(std::move(trials[index]));
  });
}

void Rounds::run_controls(const std::vector<model::ControlKey>& keys) {
  std::vector<Job> jobs;
  jobs.reserve(keys.size());
  for (const model::ControlKey& key : keys) {
    const Job job = control_job(request_, run_, key);
    jobs.push_back(key == model::ControlKey{} ? to_the_end(job) : job);
  }
  run_jobs("Runs with no fault", jobs, [&](std::size_t index, const Execution& execution) {
    run_.controls.push_back(reader_.read_control(keys[index], execution));
    if (jobs[index].reads_tool) add_readings(run_, keys[index].tool.value_or(""), execution);
    listener_.on_control(run_);
  });
}

}  // namespace oomfuzz::sweep
