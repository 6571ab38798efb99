#include "harness/run/rounds.h"

#include <algorithm>

#include "harness/collect/rejoining.h"
#include "harness/collect/trial_reader.h"
#include "harness/plan/jobs.h"
#include "harness/plan/parts.h"
#include "system/share.h"

namespace oomfuzz::harness {
namespace {

using formats::Job;

// For each tool and phase. A record can be large, and what it loses it loses every time.
constexpr int saved_records = 3;

int default_jobs(const model::Run& run, const Census& census) {
  // Trials share a real GPU's memory, and would run each other out of it.
  if (run.evidence.device == model::Device::cuda) return 1;
  // A stem, its trunk, and a branch that may come to rewrite all of that; or each rank.
  const std::int64_t each =
      (run.spec.rank ? std::max(2, run.spec.ranks) : 3) *
      std::max<std::int64_t>(census.peak_bytes + census.footprint.private_bytes, 1);
  return static_cast<int>(
      std::clamp<std::int64_t>(system::available_bytes() / each, 1, system::usable_cores()));
}

// A client could otherwise talk to the server of another trial.
bool needs_own_ports(const model::Run& run, const Census& census) {
  return !run.spec.rank && (census.takes_port || run.spec.program.approach.has_sockets);
}

Batch::Options options_for(const model::Run& run, const Census& census, const SetUp& set_up,
                           bool may_branch) {
  const model::Spec& spec = run.spec;
  const bool has_ports = needs_own_ports(run, census);
  Batch::Options options{.at_once = has_ports ? 1 : spec.jobs.value_or(default_jobs(run, census)),
                         .timeout = spec.timeout.value_or(std::max(30.0, 10 * census.seconds))};
  // A stem would hold its port against every other job, and real files cannot be put back. At the
  // driver's level it would stand inside the allocator.
  if (may_branch && set_up.end() > 0 && spec.injects() && spec.tools.empty() && !has_ports &&
      spec.writable.empty() && spec.fault != model::Fault::driver) {
    options.stem = {trunk_job(run, {}), run.evidence.points.at(set_up.end() - 1).target};
  }
  return options;
}

bool saves(const model::Run& run, const std::optional<std::string>& name) {
  return std::any_of(run.evidence.tools.begin(), run.evidence.tools.end(),
                     [&](const model::Tool& tool) { return tool.saves && tool.name == name; });
}

void add_readings(model::Run& run, const std::string& tool, const Transcript& transcript) {
  auto planned = planned_in(run);
  for (const formats::Event& event : transcript.events) {
    const auto* read = std::get_if<formats::ToolRead>(&event);
    if (read != nullptr && read->at && planned.contains(*read->at)) {
      run.evidence.readings.push_back({tool, planned[*read->at], read->answer});
    }
  }
  const auto* last = transcript.last<formats::ToolReturned>();
  if (last != nullptr && last->attribution.failure) {
    run.evidence.remarks.push_back(tool + " was not read to the end: its " +
                                   *last->attribution.failure);
  }
}

}  // namespace

Rounds::Rounds(const Target& target, Worker& worker, const Census& census, const SetUp& set_up,
               Listener& listener, model::Run& run)
    : worker_(worker),
      listener_(listener),
      run_(run),
      set_up_(set_up),
      is_short_(census.reached_end),
      may_branch_(forks_at_points(run) && target.may_branch()),
      batch_(worker, options_for(run, census, set_up, may_branch_)) {
  if (needs_own_ports(run, census))
    run.evidence.remarks.emplace_back("The program uses a port, so its trials ran one at a time.");
}

void Rounds::choose_records(const std::set<model::TrialKey>& planned) {
  std::map<std::pair<std::optional<std::string>, model::Phase>, int> counts;
  for (const model::TrialKey& key : planned) {
    const model::Phase phase =
        key.nth ? run_.evidence.points.at(*key.nth - 1).truth.phase : model::Phase::other;
    if (key.fault != model::Fault::hog && saves(run_, key.tool) &&
        counts[{key.tool, phase}]++ < saved_records)
      saving_.insert(key);
  }
}

void Rounds::allow(oracles::Reunions reunions) {
  // Such programs have checks of their own, which come at their end.
  const model::Spec& spec = run_.spec;
  if (spec.check || spec.program.test || spec.program.approach.is_tied || spec.rank) return;
  if (!spec.writable.empty()) return;  // it could be killed with a real file half written
  std::erase_if(reunions, [](const auto& each) { return each.second.places.empty(); });
  reunions_ = std::move(reunions);
}

void Rounds::run(oracles::Wanted wanted) {
  for (const model::Trial& trial : run_.evidence.trials) {
    model::TrialKey asked = trial.key;
    if (asked.fault == model::Fault::none && trial.round == 0) asked.nth.reset();
    wanted.trials.erase(asked);
  }
  for (const model::Control& control : run_.evidence.controls) wanted.controls.erase(control.key);
  if (!std::ranges::includes(planned_, wanted.trials)) ++round_;
  run_trials({wanted.trials.begin(), wanted.trials.end()});
  sort_trials(run_.evidence);
  run_controls({wanted.controls.begin(), wanted.controls.end()});
}

Job Rounds::to_the_end(Job job) const {
  if (job.ranks && is_short_) job.ranks->epilogue = formats::Epilogue::whole;
  return job;
}

void Rounds::add(model::Trial trial) {
  run_.evidence.trials.push_back(std::move(trial));
  listener_.on_trial(run_);
}

void Rounds::run_jobs(const char* title, const std::vector<Task>& tasks, const Batch::Done& done) {
  if (tasks.empty()) return;
  std::size_t finished = 0;
  const auto show = [&] { listener_.on_progress(title, finished, tasks.size()); };
  show();
  batch_.run(
      tasks,
      [&](std::size_t index, const Transcript& transcript) {
        done(index, transcript);
        ++finished;
        show();
      },
      show);
}

Task Rounds::task_for(const model::TrialKey& key) const {
  Task task{to_the_end(trial_job(run_, key))};
  if (may_branch_) task.trunk = trunk_job(run_, key);
  const std::int64_t nth = key.nth.value_or(0);
  task.follows_set_up = (key.rewind ? key.rewind->first : nth) > set_up_.end();
  if (!reunions_.empty() && key.fault == model::Fault::once && !key.tool && !key.rewind &&
      !key.repeat) {
    task.job.may_rejoin = true;
    task.enough = Rejoining(run_, reunions_, nth);
  }
  return task;
}

void Rounds::run_trials(const std::vector<model::TrialKey>& keys) {
  std::vector<Task> tasks;
  for (const model::TrialKey& key : keys) {
    Job& job = tasks.emplace_back(task_for(key)).job;
    if (saving_.contains(key))
      job.record_file = worker_.scratch() / ("record-" + std::to_string(++records_));
  }
  // These are not finished until their records have been loaded.
  std::vector<model::Trial> saved;
  std::vector<Task> loads;
  run_jobs(std::ranges::includes(planned_, keys) ? "Trials" : "References", tasks,
           [&](std::size_t index, const Transcript& transcript) {
             model::Trial trial = read_trial(keys[index], transcript, run_.evidence.points);
             const Job& job = tasks[index].job;
             trial.round = planned_.contains(keys[index]) ? 0 : round_;
             trial.added = run_.spec.adds_faults && trial.key.fault != model::Fault::once;
             trial.aftermath = reader_.read(transcript);
             const auto& said = trial.attribution;
             if (!job.record_file || !said || !said->asked || !said->attached || said->failure) {
               return add(std::move(trial));
             }
             loads.push_back({{.purpose = formats::Purpose::load_record,
                               .tool_file = job.tool_file,
                               .record_file = job.record_file,
                               .error_text = trial.error.value_or(model::Error{}).message}});
             saved.push_back(std::move(trial));
           });
  load_records(std::move(saved), loads);
}

void Rounds::load_records(std::vector<model::Trial> trials, const std::vector<Task>& tasks) {
  run_jobs("Loading records", tasks, [&](std::size_t index, const Transcript& transcript) {
    auto& attribution = trials[index].attribution;
    const auto* read = transcript.last<formats::ToolRead>();
    const auto* ended = transcript.last<formats::Ended>();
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
  std::vector<Task> tasks;
  tasks.reserve(keys.size());
  for (const model::ControlKey& key : keys) {
    const Job job = control_job(run_, key);
    tasks.push_back({.job = key == model::ControlKey{} ? to_the_end(job) : job,
                     .follows_set_up = key.seed == 0 && !key.repeat &&
                                       (!key.survey || set_up_.precedes(*key.survey)) &&
                                       (!key.rewind || key.rewind->first > set_up_.end())});
  }
  run_jobs("Runs with no fault", tasks, [&](std::size_t index, const Transcript& transcript) {
    run_.evidence.controls.push_back(reader_.read_control(keys[index], transcript));
    if (tasks[index].job.reads_tool) add_readings(run_, keys[index].tool.value_or(""), transcript);
    listener_.on_control(run_);
  });
}

}  // namespace oomfuzz::harness
