#include "harness/sweep/sweep.h"

#include <fmt/format.h>

#include <algorithm>

#include "harness/model/errors.h"
#include "harness/records/text.h"
#include "harness/sweep/census.h"
#include "harness/sweep/containment.h"
#include "harness/sweep/devices.h"
#include "harness/sweep/jobs.h"
#include "harness/sweep/notes.h"
#include "harness/sweep/parts.h"
#include "harness/sweep/plan.h"
#include "harness/sweep/replay.h"
#include "harness/sweep/rounds.h"
#include "harness/sweep/tool_inspection.h"
#include "oracles/oracles.h"

namespace oomfuzz::sweep {
namespace {

using model::Device;
using model::Fault;
using model::InputError;

constexpr double census_timeout = 600;

Device device_for(const Request& request, const Installation& installation) {
  return choose_device(request.device, installation.has_cuda(), count_real_gpus());
}

model::Run blank_run(const Request& request, Device device) {
  const auto& words = request.program.words;
  model::Run run{
      .program = program_text(request.program),
      .script = records::mended(
          words[0] == "-m" ? words[1] : std::filesystem::path(words[0]).filename().string()),
      .scenario = request.program.scenario,
      .device = device,
      .limits = request.device.limits,
      .ranks = request.ranks,
      .rank = request.rank,
      .fault = request.fault,
      .dry_run = request.dry_run,
      .strict = request.strict,
      .narrowed = request.narrowed,
      .identity = identity_of(request),
      .shard = request.shard};
  run.invocation = invocation_of(request, run, false);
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
  Sweep(const Request& request, const Installation& installation, Device device, Listener& listener)
      : request_(request),
        listener_(listener),
        worker_({installation, request.program, device, request.device, writable_folders(request),
                 request.rank.has_value()},
                request.isolation),
        run_(blank_run(request, device)) {
    listener_.on_progress("Starting PyTorch", 0, 0);
    for (const ToolFile& tool : request.tools) {
      run_.tools.push_back(inspect_tool(worker_, tool, request.timeout.value_or(census_timeout)));
    }
    listener_.on_progress("Taking the census", 0, 0);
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

  model::Run finish(const model::Run& earlier, std::vector<std::string> remarks = {}) && {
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
    run_.invocation = invocation_of(request_, run_, census_.read_from_folder);
    run_.remarks = std::move(remarks);
    run_.remarks.insert(run_.remarks.end(), census_.remarks.begin(), census_.remarks.end());
    remark_on_stop(run_, census_.ending);

    Rounds rounds(request_, worker_, census_, listener_, run_);
    make_plan();
    rounds.choose_records(first_round().trials);
    take_share(run_, census_.footprint.modules + (census_.reached_end ? " short" : ""));
    oracles::Requests first = first_round();
    if (!run_.problem && !run_.dry_run && first.empty()) run_.problem = why_no_trial();
    if (!earlier.torch.empty()) {
      if (const auto why = why_foreign(run_, earlier))
        throw InputError("cannot resume that report: " + *why);
      if (earlier.complete) return earlier;
      if (!run_.dry_run) adopt(run_, without_timeouts(earlier, request_.timeout.value_or(0)));
    }
    listener_.on_planned(run_);
    try {
      for (auto next = std::move(first); !next.empty(); next = oracles::further_runs(run_)) {
        rounds.run(std::move(next));
      }
    } catch (const model::HarnessError& error) {
      run_.complete = false;
      run_.problem = std::string("The sweep broke off: ") + error.what();
    }
    if (request_.isolation == Isolation::fork) remark_on_forks(run_, rounds.obstacles());
    wrap_up(run_);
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

  void refuse_failing_program() const {
    if (request_.fault == Fault::none && census_.ran_out) return;  // that OOM is to be judged
    if (census_.failed_check) {
      throw InputError(
          fmt::format("{} fails with no fault injected: {}",
                      request_.check ? "--check " + request_.check->string() : "a check",
                      *census_.failed_check));
    }
    if (!census_.failure) return;
    std::string message = fmt::format("the program fails on {} with no fault injected: it {}.",
                                      name_of(run_.device), *census_.failure);
    if (census_.ran_out) {
      message += " It ran out of memory by itself; --fault none judges that OOM.";
    } else if (census_.output.find("backend parsed at load time") != std::string::npos) {
      message +=
          " PyTorch is loaded before the program starts, so choose its backend with --allocator.";
    } else if (!request_.rank && census_.output.find("RANK") != std::string::npos) {
      message += " If it is meant for torchrun, give --nproc-per-node.";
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

  [[nodiscard]] bool has_points() const {
    return request_.fault != Fault::none || request_.dry_run;
  }

  void make_plan() {
    if (run_.points.empty()) {
      run_.problem = fmt::format("The program allocates no tensor on {}.{}", name_of(run_.device),
                                 run_.device == Device::cpu ? "" : " Try --device cpu.");
    } else if (has_points()) {
      Plan chosen = plan(run_.points, request_.selection);
      run_.selected = chosen.selected;
      run_.thinned = chosen.thinned;
      run_.merged = std::move(chosen.merged);
      run_.planned = std::move(chosen.chosen);
      if (run_.planned.empty()) run_.problem = why_no_point();
    }
  }

  [[nodiscard]] oracles::Requests first_round() const {
    oracles::Requests first;
    if (run_.problem) return first;
    if (request_.dry_run) {
      for (const model::Tool& tool : run_.tools) {
        if (!tool.unavailable && tool.reads_along) first.controls.insert({tool.name});
      }
      return first;
    }
    std::vector<std::optional<std::int64_t>> points(run_.planned.begin(), run_.planned.end());
    if (!has_points() && run_.shard.value_or(model::Shard{}).index == 1) points.emplace_back();
    const int rank = request_.rank.value_or(0);
    for (const auto& nth : points) {
      for (const model::ErrorShape shape : error_shapes()) {
        if (run_.tools.empty()) first.trials.insert({nth, request_.fault, shape, {}, rank});
        for (const model::Tool& tool : run_.tools) {
          if (!tool.unavailable) first.trials.insert({nth, request_.fault, shape, tool.name, rank});
        }
      }
    }
    return first;
  }

  [[nodiscard]] std::string why_no_point() const {
    constexpr auto zero_grad = model::Phase::zero_grad;
    const auto& phases = request_.selection.phases;
    const bool aims_at_nothing =
        request_.fault != Fault::deferred &&
        std::count(phases.begin(), phases.end(), zero_grad) > 0 &&
        std::none_of(run_.points.begin(), run_.points.end(),
                     [](const model::Point& point) { return point.truth.phase == zero_grad; });
    return why_nothing_is_selected(run_.points, request_.selection) +
           (aims_at_nothing ? "\nzero_grad allocates nothing, but an error can surface there: see "
                              "--fault deferred."
                            : "");
  }

  [[nodiscard]] const char* why_no_trial() const {
    const bool is_spare = run_.shard && run_.shard->index > 1 && run_.planned.empty();
    return is_spare ? "There are more shards than points, and this one has none."
                    : "None of the tools can run here.";
  }

  const Request& request_;
  Listener& listener_;
  Worker worker_;
  model::Run run_;
  Census census_;
};

}  // namespace

model::Run unbegun(const Request& request, const Installation& installation) {
  model::Run run = blank_run(request, device_for(request, installation));
  run.complete = false;
  run.problem = "the sweep had not got this far. --resume goes on with it.";
  return run;
}

void wrap_up(model::Run& run) {
  sort_trials(run);
  std::sort(run.readings.begin(), run.readings.end(), [](const auto& a, const auto& b) {
    return std::tie(a.nth, a.tool) < std::tie(b.nth, b.tool);
  });
  run.notes = run.remarks;
  oracles::judge(run);
  for (model::Finding& finding : run.findings) finding.replay = replay_command(run, finding);
  add_notes(run);
}

model::Run sweep(const Request& request, const Installation& installation, Listener& listener,
                 const model::Run& earlier) {
  const bool automatic = !request.device.device && !option_needing_gpu(request);
  const Device device = device_for(request, installation);
  auto obstacle = why_not_on(device, request);
  if (!obstacle) obstacle = request.unavailable;
  if (obstacle) {
    // One scenario that cannot run must not stop the others.
    if (!request.program.scenario) throw InputError(*obstacle);
    model::Run run = blank_run(request, device);
    run.problem = obstacle;
    return run;
  }
  if (Sweep first(request, installation, device, listener);
      first.allocates() || !automatic || device == Device::cpu || first.lacks_package()) {
    return std::move(first).finish(earlier);
  }
  return Sweep(request, installation, Device::cpu, listener)
      .finish(earlier, {fmt::format("The program allocates nothing on {}, so it was swept on cpu.",
                                    name_of(device))});
}

}  // namespace oomfuzz::sweep
