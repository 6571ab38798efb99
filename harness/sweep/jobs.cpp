#include "harness/sweep/jobs.h"

namespace oomfuzz::sweep {
namespace {

using model::Fault;
using records::Job;
using records::Purpose;

Job job_for(const Request& request, Purpose purpose, const std::optional<std::string>& tool = {}) {
  Job job{.purpose = purpose,
          .fault = request.fault,
          .point_steps = request.steps,
          .stop_step = request.steps};
  // The census goes as far as a recovered trial will, so that no trial is blamed for what the
  // program does by itself.
  if (job.stop_step && request.fault != Fault::none && !request.dry_run) {
    *job.stop_step += records::steps_after_fault;
  }
  if (!request.steps_chosen) job.stop_passes = idle_passes;
  for (const ToolFile& each : request.tools) {
    if (each.name == tool) job.tool_file = each.file;
  }
  if (request.check && !tool && purpose != Purpose::control) job.check_file = *request.check;
  if (request.rank) {
    job.ranks = {request.ranks, *request.rank, records::Epilogue::none, job.stop_step};
  }
  return job;
}

}  // namespace

Job census_job(const Request& request) {
  Job job = job_for(request, Purpose::census);
  if (job.ranks && request.fault != Fault::none && !request.dry_run) {
    job.ranks->epilogue = records::Epilogue::brief;
  }
  return job;
}

Job trial_job(const Request& request, const model::Run& run, const model::TrialKey& key) {
  Job job = job_for(request, Purpose::trial, key.tool);
  job.fault = key.fault;
  job.error_shape = key.error_shape;
  job.rewind = key.rewind;
  if (key.nth && key.fault != Fault::none) job.target = run.points.at(*key.nth - 1).target;
  job.probes_context = !key.tool && (key.fault == Fault::once || key.fault == Fault::none);
  job.probes_state =
      job.probes_context && run.fault == Fault::once && run.values == model::Values::all;
  return job;
}

Job control_job(const Request& request, const model::Run& run, const model::ControlKey& key) {
  Job job = job_for(request, Purpose::control, key.tool);
  job.seed = key.seed;
  job.survey = key.survey;
  job.rewind = key.rewind;
  job.reads_tool = request.dry_run;
  job.probes_context = !request.dry_run;
  job.probes_state = job.probes_context && run.values == model::Values::all;
  return job;
}

}  // namespace oomfuzz::sweep
