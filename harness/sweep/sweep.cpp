#include "harness/sweep/sweep.h"

#include <fmt/format.h>

#include <algorithm>

#include "harness/model/errors.h"
#include "harness/sweep/census.h"
#include "harness/sweep/devices.h"
#include "harness/sweep/jobs.h"
#include "harness/sweep/notes.h"
#include "harness/sweep/plan.h"
#include "harness/sweep/replay.h"
#include "harness/sweep/rounds.h"
#include "oracles/oracles.h"

namespace oomfuzz::sweep {
namespace {

using model::Device;
using model::Fault;
using model::InputError;
using records::Purpose;

constexpr double census_timeout = 600;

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
      .strict = request.strict,
      .narrowed = request.narrowed};
  // Arguments make another program of a scenario, with other findings.
  for (std::size_t i = 1; run.scenario && i < words.size(); ++i) run.script += ' ' + words[i];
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
    // A program that leaves by os._exit takes its last records with it.
    if (const Execution execution = take_census(true);
        !execution.timed_out && execution.last<records::Ended>() == nullptr) {
      take_census(false);
    }
  }

  [[nodiscard]] bool allocates() const { return !census_.points.empty(); }

  // One scenario that cannot run must not stop the others.
  [[nodiscard]] bool lacks_package() const {
    return request_.program.scenario && census_.missing_package;
  }

  model::Run finish() && {
    if (lacks_package()) {
      run_.problem = census_.missing_package.value_or("") + ". Install it with pip.";
      return std::move(run_);
    }
    refuse_failing_program();
    run_.torch = census_.torch;
    run_.points = std::move(census_.points);
    run_.steps = census_.steps;
    run_.ran_out = census_.ran_out;
    run_.allocator = census_.allocator;
    run_.notes.assign(census_.remarks.begin(), census_.remarks.end());
    Rounds rounds(request_, worker_, census_, progress_, run_);
    try {
      for (auto next = first_round(); !next.empty(); next = oracles::further_runs(run_))
        rounds.run(next);
    } catch (const model::HarnessError& error) {
      run_.complete = false;
      run_.problem = std::string("The sweep broke off: ") + error.what();
    }
    conclude();
    if (request_.isolation == Isolation::fork) note_slow_forks(run_, rounds.obstacles());
    return std::move(run_);
  }

 private:
  Execution take_census(bool buffers) {
    records::Job job = census_job(request_);
    job.buffers = buffers;
    CensusReader reader;
    Execution execution = run_job(worker_, job, request_.timeout.value_or(census_timeout),
                                  std::bind_front(&CensusReader::add, &reader));
    census_ = std::move(reader).finish(execution);
    return execution;
  }

  model::Tool inspect(const ToolFile& file) {
    const Execution execution = run_job(
        worker_, {.purpose = Purpose::inspect_tool, .tool_file = file.file}, census_timeout);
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
    if (census_.failed_check) {
      throw InputError(fmt::format("--check {} fails with no fault injected: {}",
                                   request_.check.value_or("").string(), *census_.failed_check));
    }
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

  oracles::Requests first_round() {
    if (run_.points.empty()) {
      run_.problem = fmt::format("The program allocates no tensor on {}.{}", name_of(run_.device),
                                 run_.device == Device::cpu ? "" : " Try --device cpu.");
      return {};
    }
    std::vector<std::optional<std::int64_t>> points{std::nullopt};
    if (request_.fault != Fault::none || request_.dry_run) {
      Plan chosen = plan(run_.points, request_.selection);
      run_.selected = chosen.selected;
      run_.thinned = chosen.thinned;
      run_.merged = std::move(chosen.merged);
      run_.planned = std::move(chosen.chosen);
      points.assign(run_.planned.begin(), run_.planned.end());
      if (points.empty()) run_.problem = why_nothing_is_selected(run_.points, request_.selection);
    }
    if (run_.problem) return {};

    oracles::Requests first;
    if (request_.dry_run) {
      for (const model::Tool& tool : run_.tools) {
        if (!tool.unavailable && tool.reads_along) first.controls.insert({tool.name});
      }
      return first;
    }
    for (const auto& nth : points) {
      for (const model::ErrorShape shape : error_shapes()) {
        if (run_.tools.empty()) first.trials.insert({nth, request_.fault, shape});
        for (const model::Tool& tool : run_.tools) {
          if (!tool.unavailable) first.trials.insert({nth, request_.fault, shape, tool.name});
        }
      }
    }
    if (first.empty()) run_.problem = "None of the tools can run here.";
    return first;
  }

  void conclude() {
    oracles::judge(run_);
    for (model::Finding& finding : run_.findings) {
      finding.replay = replay_command(request_, run_, finding, census_.read_from_folder);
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
      first.allocates() || !automatic || device == Device::cpu || first.lacks_package()) {
    return std::move(first).finish();
  }
  model::Run run = Sweep(request, installation, Device::cpu, progress).finish();
  run.notes.insert(
      run.notes.begin(),
      fmt::format("The program allocates nothing on {}, so it was swept on cpu.", name_of(device)));
  return run;
}

}  // namespace oomfuzz::sweep
