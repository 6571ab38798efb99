#include "harness/sweep/sweep.h"

#include <fmt/format.h>
#include <sched.h>

#include <algorithm>

#include "harness/model/errors.h"
#include "harness/sweep/census.h"
#include "harness/sweep/devices.h"
#include "harness/sweep/notes.h"
#include "harness/sweep/plan.h"
#include "harness/sweep/replay.h"
#include "harness/sweep/trial_reader.h"
#include "harness/sweep/worker.h"
#include "oracles/oracles.h"

namespace oomfuzz::sweep {
namespace {

using model::Device;
using model::Fault;
using model::InputError;
using records::Purpose;

constexpr double census_timeout = 600;

// Trials share a real GPU's memory, and would run each other out of it.
int default_jobs(Device device) {
  constexpr int most = 8;
  cpu_set_t cores;
  if (device == Device::cuda || sched_getaffinity(0, sizeof cores, &cores) != 0) return 1;
  return std::min(CPU_COUNT(&cores), most);
}

model::Run blank_run(const Request& request, Device device) {
  const auto& words = request.program.words;
  model::Run run{
      .program = program_text(request.program),
      .script = words[0] == "-m" ? words[1] : std::filesystem::path(words[0]).filename().string(),
      .scenario = request.program.scenario,
      .device = device,
      .limits = request.device.limits,
      .fault = request.fault,
      .dry_run = request.dry_run,
      .narrowed = request.narrowed};
  if (device == Device::vgpu) {
    run.gpu = request.device.profile.names.at(0);
    run.values = request.device.values.value_or(model::Values::all);
  }
  return run;
}

class Sweep {
 public:
  Sweep(const Request& request, const Installation& installation, Device device,
        const Progress& progress)
      : request_(request),
        progress_(progress),
        worker_({installation, request.program, device, request.device}, request.isolation),
        run_(blank_run(request, device)) {
    progress_("Starting PyTorch", 0, 0);
    for (const ToolFile& tool : request.tools) run_.tools.push_back(inspect(tool));
    progress_("Taking the census", 0, 0);
    census_ =
        read_census(worker_.run(job(Purpose::census), request.timeout.value_or(census_timeout)));
  }

  [[nodiscard]] bool allocates() const { return !census_.points.empty(); }

  model::Run finish() && {
    refuse_failing_program();
    run_.torch = census_.torch;
    run_.points = std::move(census_.points);
    run_.steps = census_.steps;
    run_.allocator = census_.allocator;
    run_.notes.assign(census_.remarks.begin(), census_.remarks.end());
    try {
      int round = 0;
      for (auto keys = first_round(); !keys.empty(); keys = oracles::further_trials(run_)) {
        run_round(keys, round++);
      }
    } catch (const model::HarnessError& error) {
      run_.complete = false;
      run_.problem = std::string("The sweep broke off: ") + error.what();
    }
    conclude();
    return std::move(run_);
  }

 private:
  [[nodiscard]] records::Job job(Purpose purpose) const {
    records::Job job{.purpose = purpose,
                     .fault = request_.fault,
                     .point_steps = request_.steps,
                     .stop_step = request_.steps};
    // The census goes as far as a recovered trial will, so that no trial is blamed for what the
    // program does by itself.
    if (job.stop_step && request_.fault != Fault::none && !request_.dry_run) {
      *job.stop_step += records::steps_after_fault;
    }
    if (!request_.steps_chosen) job.stop_passes = idle_passes;
    return job;
  }

  model::Tool inspect(const ToolFile& file) {
    const Execution execution =
        worker_.run({.purpose = Purpose::inspect_tool, .tool_file = file.file}, census_timeout);
    if (const auto* inspected = execution.last<records::ToolInspected>()) {
      model::Tool tool = inspected->tool;
      tool.name = file.name;
      return tool;
    }
    const auto* ended = execution.last<records::Ended>();
    const bool said_why = ended != nullptr && ended->error;
    throw InputError(fmt::format("cannot load the tool {}: {}", file.file.string(),
                                 said_why ? ended->error->type + ": " + ended->error->message
                                          : "it ended the process.\n" + execution.output));
  }

  void refuse_failing_program() const {
    if (!census_.failure || (request_.fault == Fault::none && census_.ran_out)) return;
    std::string message = fmt::format("the program fails on {} with no fault injected: it {}.",
                                      name_of(run_.device), *census_.failure);
    if (census_.ran_out) {
      message += " It ran out of memory by itself; --fault none judges that OOM.";
    } else if (census_.output.find("backend parsed at load time") != std::string::npos) {
      message +=
          " PyTorch is loaded before the program starts, so choose its backend with --allocator.";
    } else if (run_.values != model::Values::all) {
      message += " If it depends on values that were not computed, use --values all.";
    }
    if (!census_.output.empty()) message += " Its output ends:\n\n" + census_.output;
    throw InputError(message);
  }

  [[nodiscard]] std::vector<model::ErrorShape> error_shapes() const {
    using model::ErrorShape;
    if (!request_.errors.empty()) return request_.errors;
    if (model::is_runtime_fault(request_.fault)) return {ErrorShape::cuda_runtime};
    return {run_.allocator == model::AllocatorMode::async ? ErrorShape::cuda_async
                                                          : ErrorShape::cuda};
  }

  std::vector<model::TrialKey> first_round() {
    if (run_.points.empty()) {
      run_.problem = fmt::format("The program allocates no tensor on {}.{}", name_of(run_.device),
                                 run_.device == Device::cpu ? "" : " Try --device cpu.");
      return {};
    }
    std::vector<std::optional<std::int64_t>> points{std::nullopt};
    if (request_.fault != Fault::none || request_.dry_run) {
      Plan chosen = plan(run_.points, request_.selection);
      run_.selected = chosen.selected;
      run_.planned = std::move(chosen.chosen);
      points.assign(run_.planned.begin(), run_.planned.end());
      if (points.empty()) run_.problem = why_nothing_is_selected(run_.points, request_.selection);
    }
    if (request_.dry_run || run_.problem) return {};

    std::vector<model::TrialKey> keys;
    for (const auto& nth : points) {
      for (const model::ErrorShape shape : error_shapes()) {
        const model::TrialKey bare{nth, request_.fault, shape};
        if (run_.tools.empty()) keys.push_back(bare);
        for (const model::Tool& tool : run_.tools) {
          if (!tool.unavailable) keys.emplace_back(bare).tool = tool.name;
        }
      }
    }
    if (keys.empty()) run_.problem = "None of the tools can run here.";
    return keys;
  }

  void run_round(const std::vector<model::TrialKey>& keys, int round) {
    std::vector<records::Job> jobs(keys.size(), job(Purpose::trial));
    for (std::size_t i = 0; i < keys.size(); ++i) {
      const model::TrialKey& key = keys[i];
      jobs[i].error_shape = key.error_shape;
      if (key.nth && key.fault != Fault::none) jobs[i].target = run_.points.at(*key.nth - 1).target;
      for (const ToolFile& tool : request_.tools) {
        if (tool.name == key.tool) jobs[i].tool_file = tool.file;
      }
    }
    std::size_t done = 0;
    progress_("Trials", done, keys.size());
    const double timeout = request_.timeout.value_or(std::max(30.0, 10 * census_.seconds));
    worker_.run(jobs, request_.jobs.value_or(default_jobs(run_.device)), timeout,
                [&](std::size_t index, const Execution& execution) {
                  run_.trials.push_back(read_trial(keys[index], execution, run_.points));
                  run_.trials.back().round = round;
                  progress_("Trials", ++done, keys.size());
                });
    // Oracles see the same order whatever --jobs is.
    std::sort(run_.trials.begin(), run_.trials.end(), [](const auto& a, const auto& b) {
      return std::tie(a.round, a.key) < std::tie(b.round, b.key);
    });
  }

  void conclude() {
    oracles::judge(run_);
    for (model::Finding& finding : run_.findings) {
      finding.replay = replay_command(request_, run_, run_.trials[finding.trials.front()],
                                      census_.read_from_folder);
    }
    add_notes(run_, census_.ending);
  }

  const Request& request_;
  const Progress& progress_;
  Worker worker_;
  model::Run run_;
  Census census_;
};

}  // namespace

model::Run sweep(const Request& request, const Installation& installation,
                 const Progress& progress) {
  const auto gpu_option = option_needing_gpu(request);
  const bool automatic = !request.device.device && !gpu_option;
  const Device device = choose_device(request.device, installation.has_cuda(), count_real_gpus());
  std::optional<std::string> obstacle = request.unavailable;
  if (gpu_option && device == Device::cpu)
    obstacle = *gpu_option + " needs the device vgpu or cuda.";
  if (obstacle) {
    // One scenario that cannot run must not stop the others.
    if (!request.program.scenario) throw InputError(*obstacle);
    model::Run run = blank_run(request, device);
    run.problem = obstacle;
    return run;
  }
  if (Sweep first(request, installation, device, progress);
      first.allocates() || !automatic || device == Device::cpu) {
    return std::move(first).finish();
  }
  model::Run run = Sweep(request, installation, Device::cpu, progress).finish();
  run.notes.insert(
      run.notes.begin(),
      fmt::format("The program allocates nothing on {}, so it was swept on cpu.", name_of(device)));
  return run;
}

}  // namespace oomfuzz::sweep
