#include "harness/run/weighing.h"

#include <fmt/format.h>

#include "harness/collect/usage.h"
#include "harness/plan/jobs.h"
#include "harness/run/batch.h"
#include "harness/run/target.h"

namespace oomfuzz::harness {

model::Usage weigh(const model::Spec& spec, const Installation& installation, Listener& listener) {
  const auto target = python_target(spec);
  Worker worker({installation, *target, spec, model::Device::vgpu});
  formats::Job job = census_job({.spec = spec, .evidence = {.device = model::Device::vgpu}});
  job.weighs = true;
  job.world_size = spec.world_size;
  job.loads_in_process = false;
  const bool may_be_command =
      !spec.program.is_command && !spec.world_size && !is_notebook(spec.program.words[0]);
  UsageReader reader;
  const Transcript transcript = run_job(
      worker, job, spec.timeout.value_or(census_timeout),
      [&](formats::Event&& event) {
        if (std::holds_alternative<formats::StartsPython>(event) && may_be_command)
          throw MayBeLauncher();
        reader.add(std::move(event));
      },
      [&] { listener.on_progress("Running the first steps", 0, 0); });
  auto [usage, census] = std::move(reader).finish(transcript);
  if (!census.failure || usage.ran_out) return std::move(usage);
  const bool wants_ranks = !spec.world_size && census.output.find("RANK") != std::string::npos;
  throw ProgramFails(fmt::format(
      "{} fails on vgpu, and not for want of memory: it {}.{}{}", spec.title, *census.failure,
      wants_ranks ? " If it is meant for torchrun, give --world-size."
      : spec.device.values != model::Values::all
          ? " If it depends on values that were not computed, use --values all."
          : "",
      census.output.empty() ? "" : " Its output ends:\n\n" + census.output));
}

}  // namespace oomfuzz::harness
