#include "harness/run/sweep.h"

#include <fmt/format.h>

#include "harness/collect/excerpts.h"
#include "harness/environment/devices.h"
#include "harness/environment/python.h"
#include "harness/plan/first_round.h"
#include "harness/plan/identity.h"
#include "harness/plan/limit.h"
#include "harness/plan/parts.h"
#include "harness/plan/selection.h"
#include "harness/run/census_taking.h"
#include "harness/run/interrupt.h"
#include "harness/run/invocation.h"
#include "harness/run/remarks.h"
#include "harness/run/rounds.h"
#include "harness/run/tool_inspection.h"
#include "harness/run/waves.h"
#include "model/errors.h"

namespace oomfuzz::harness {
namespace {

using model::Device;
using model::Fault;
using model::InputError;

Device device_for(const model::Spec& spec, const Installation& installation) {
  return choose_device(spec.device, has_cuda(installation), count_real_gpus());
}

model::Run blank_run(const model::Spec& spec, const Target& target, Device device) {
  model::Run run{.spec = spec, .evidence = {.device = device}};
  run.plan.invocation = invocation_of(run, target, false);
  if (device == Device::vgpu) {
    run.evidence.gpu = spec.device.card.profile.names.at(0);
    run.evidence.values = spec.device.values.value_or(model::Values::all);
  }
  return run;
}

class Sweep {
 public:
  Sweep(const Launch& launch, Listener& listener, const Budget& budget)
      : spec_(launch.spec),
        target_(launch.target),
        listener_(listener),
        budget_(budget),
        worker_(launch, budget),
        run_(blank_run(spec_, target_, launch.device)) {
    listener_.on_progress("Starting PyTorch", 0, 0);
    for (const model::ToolFile& tool : spec_.tools) {
      run_.evidence.tools.push_back(
          inspect_tool(worker_, tool, spec_.timeout.value_or(census_timeout)));
    }
    census_ = take_census(worker_, run_, listener_);
  }

  // One that is slow to begin has yet to show that it does not.
  [[nodiscard]] bool may_allocate() const { return !census_.points.empty() || census_.timed_out; }
  [[nodiscard]] std::optional<std::string> why_it_fails() const;

  // One scenario that cannot run must not stop the others.
  [[nodiscard]] bool lacks_package() const {
    return spec_.program.scenario && census_.missing_package;
  }

  model::Run finish(const model::Run& earlier, std::vector<std::string> remarks = {}) && {
    if (lacks_package()) {
      run_.evidence.problem = census_.missing_package.value_or("") + ". Install it with pip.";
      return std::move(run_);
    }
    if (const auto why = why_it_fails()) throw ProgramFails(*why);
    run_.evidence.torch = census_.torch;
    run_.evidence.points = std::move(census_.points);
    const SetUp set_up(run_.evidence.points, census_.guards);
    run_.evidence.steps = census_.steps;
    run_.evidence.ran_out = census_.ran_out;
    run_.evidence.allocator = census_.allocator;
    run_.evidence.own_handlers = census_.footprint.handlers;
    if (spec_.seeks_handlers || !spec_.selection.handlers.empty())
      run_.evidence.guards = std::move(census_.guards);
    run_.evidence.remarks = std::move(remarks);
    for (const std::string& remark : spec_.program.approach.remarks)
      run_.evidence.remarks.push_back(remark);
    run_.evidence.remarks.insert(run_.evidence.remarks.end(), census_.remarks.begin(),
                                 census_.remarks.end());
    remark_on_loaders(run_, census_.stand_ins_are_faithful.has_value());
    remark_on_stop(run_, census_.ending);

    Rounds rounds(target_, worker_, census_, set_up, listener_, run_);
    if (spec_.fault != Fault::none || spec_.dry_run)
      run_.plan = plan(run_.evidence.points, spec_.selection, run_.evidence.guards);
    const std::string observed = census_.footprint.modules + (census_.reached_end ? " short" : "");
    // A report from a release that had no limit goes on with the plan that it began with.
    if (earlier.plan.id != id_of_plan(run_, observed)) {
      if (const auto remark = limit_handlers(run_)) run_.evidence.remarks.push_back(*remark);
    }
    run_.plan.invocation = invocation_of(run_, target_, census_.read_from_folder);
    std::optional<std::string>& problem = run_.evidence.problem = why_no_point(run_);
    rounds.choose_records(first_round(run_).trials);
    run_.plan.id = id_of_plan(run_, observed);
    take_share(run_);
    const oracles::Wanted first = first_round(run_);
    rounds.take_plan(first.trials);
    if (!problem && !spec_.dry_run && first.empty()) problem = why_no_trial(run_);
    if (!earlier.evidence.torch.empty()) {
      if (const auto why = why_foreign(run_, earlier))
        throw InputError("cannot resume that report: " + *why);
      if (earlier.evidence.is_finished()) return earlier;
      if (!spec_.dry_run)
        adopt(run_.evidence, without_timeouts(earlier.evidence, spec_.timeout.value_or(0)));
    }
    listener_.on_planned(run_);
    try {
      run_in_waves(run_, first, set_up, budget_, rounds, listener_);
    } catch (const std::runtime_error& error) {
      run_.evidence.complete = false;
      problem = interruption() != 0 ? "The sweep was interrupted."
                                    : std::string("The sweep broke off: ") + error.what();
    }
    remark_on_forks(run_, rounds.obstacles());
    sort_trials(run_.evidence);
    run_.evidence.excerpts = excerpts_for(run_.evidence.trials);
    return std::move(run_);
  }

 private:
  const model::Spec& spec_;
  const Target& target_;
  Listener& listener_;
  const Budget& budget_;
  Worker worker_;
  model::Run run_;
  Census census_;
};

std::optional<std::string> Sweep::why_it_fails() const {
  if (spec_.fault == Fault::none && census_.ran_out)
    return std::nullopt;  // that OOM is to be judged
  if (census_.failed_check) {
    return fmt::format("{} fails with no fault injected: {}",
                       spec_.check ? "--check " + spec_.check->string() : "a check",
                       *census_.failed_check);
  }
  if (!census_.failure) return std::nullopt;
  std::string message = fmt::format("the program fails on {} with no fault injected: it {}.",
                                    name_of(run_.evidence.device), *census_.failure);
  if (census_.ran_out) {
    message += " It ran out of memory by itself; --fault none judges that OOM.";
  } else if (census_.output.find("backend parsed at load time") != std::string::npos) {
    message +=
        " PyTorch is loaded before the program starts, so choose its backend with --allocator.";
  } else if (!spec_.rank && census_.output.find("RANK") != std::string::npos) {
    message += " If it is meant for torchrun, give --nproc-per-node.";
  } else if (run_.evidence.values != model::Values::all) {
    message += " If it depends on values that were not computed, use --values all.";
  }
  if (!census_.output.empty()) message += " Its output ends:\n\n" + census_.output;
  return message;
}

}  // namespace

std::string swept_on_cpu(Device instead_of) {
  return fmt::format("The program allocates nothing on {}, so it was swept on cpu.",
                     name_of(instead_of));
}

model::Run unbegun(const model::Spec& spec, const Target& target,
                   const Installation& installation) {
  model::Run run = blank_run(spec, target, device_for(spec, installation));
  run.evidence.complete = false;
  run.evidence.problem = "the sweep had not got this far.";
  return run;
}

model::Run sweep(const model::Spec& spec, const Target& target, const Installation& installation,
                 Listener& listener, const Budget& budget, const model::Run& earlier) {
  const bool automatic = !spec.device.device && !option_needing_gpu(spec);
  const Device device = device_for(spec, installation);
  auto obstacle = why_not_on(device, spec);
  if (!obstacle) obstacle = spec.unavailable;
  if (obstacle) {
    // One scenario that cannot run must not stop the others.
    if (!spec.program.scenario && !spec.unavailable) throw InputError(*obstacle);
    model::Run run = blank_run(spec, target, device);
    run.evidence.problem = obstacle;
    return run;
  }
  try {
    budget.check();
    std::optional<std::string> failure;
    {
      Sweep first({installation, target, spec, device}, listener, budget);
      if (first.may_allocate() || !automatic || device == Device::cpu || first.lacks_package())
        return std::move(first).finish(earlier);
      failure = first.why_it_fails();
    }
    Sweep second({installation, target, spec, Device::cpu}, listener, budget);
    // On the CPU, a program that needs a GPU only says that it has none.
    if (failure && second.why_it_fails()) throw ProgramFails(*failure);
    return std::move(second).finish(earlier, {swept_on_cpu(device)});
  } catch (const OutOfTime&) {
    if (!earlier.evidence.torch.empty()) return earlier;
    model::Run run = blank_run(spec, target, device);
    run.evidence.out_of_time = true;
    run.evidence.problem = spent_before_any_trial;
    return run;
  }
}

}  // namespace oomfuzz::harness
