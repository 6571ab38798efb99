#include "model/formats/run_json.h"

#include "model/formats/members.h"

namespace oomfuzz::formats {

FIELDS(model::Shard, index, count)
FIELDS(model::ToolWord, name, word)
FIELDS(model::Invocation, head, tail, names_fault, names_error, tools, words, folder)
FIELDS(model::Coverage, id, file, line, status, points, tried, judged, outcomes, compared, why)
FIELDS(model::Gap, trials, replay)
FIELDS(model::Survival, survives, handled, escaped, missed)

void members(auto& visit, model::Reading& value) {
  KEYS(tool, nth)
  members(visit, value.answer);
}

void members(auto& visit, model::Spec& value) {
  visit("program", value.title);
  visit("scenario", value.program.scenario);
  model::Limits& limits = value.device.limits;
  visit("capacity", limits.capacity);
  visit("reserve", limits.reserve);
  visit("neighbour", limits.neighbour.bytes);
  visit("neighbour_step", limits.neighbour.step);
  visit("context", limits.context);
  KEYS(script, fault, dry_run, strict, narrowed, rank, shard)
  ADDED_KEYS(ranks, identity, require_judged, is_function, seeks_handlers, adds_faults, compile)
  visit.added("process", value.program.process);
  visit.added("test", value.program.test);
  visit.added("baseline", value.known);
}

void members(auto& visit, model::Plan& value) {
  KEYS(selected, thinned)
  visit("planned", value.points);
  visit("merged", value.folded);
  visit.added("plan_id", value.id);
  ADDED_KEYS(invocation, left_out)
}

void members(auto& visit, model::Evidence& value) {
  KEYS(device, gpu, values, allocator, torch, tools, steps, ran_out, readings, complete, problem)
  ADDED_KEYS(remarks, own_handlers, guards, late_steps, late_calls, out_of_time, excerpts)
}

void members(auto& visit, model::Judgement& value) {
  ADDED_KEYS(verdict, handlers, survival, unjudged)
  KEYS(notes, problem, gone)
}

void members(auto& visit, model::Run& run) {
  members(visit, run.spec);
  members(visit, run.plan);
  members(visit, run.evidence);
  members(visit, run.judgement);
}

namespace {

using Forks = std::map<model::Fork, std::int64_t>;

Forks forks_of(const model::Run& run) {
  Forks forks{{model::Fork::at_point, 0}, {model::Fork::earlier, 0}, {model::Fork::at_start, 0}};
  for (const model::Trial& trial : run.evidence.trials) ++forks[trial.fork];
  return forks;
}

// Most reports keep only the totals. Which trials they go to makes no difference.
void share_out(Forks totals, model::Run& run) {
  for (const auto& [fork, count] : forks_of(run)) totals[fork] -= count;
  for (model::Trial& trial : run.evidence.trials) {
    for (const model::Fork fork : {model::Fork::at_point, model::Fork::earlier}) {
      if (trial.fork == model::Fork::at_start && totals[fork]-- > 0) trial.fork = fork;
    }
  }
}

}  // namespace

Json run_to_json(const model::Run& run) {
  Json json = to_json(run);
  if (!run.spec.shard) json["baseline"] = Json::array();
  json["forks"] = to_json(forks_of(run));
  for (std::size_t i = 0; i < run.judgement.reading_grades.size(); ++i) {
    json["readings"][i]["verdict"] = to_json(run.judgement.reading_grades[i]);
  }
  return json;
}

void run_from_json(const Json& json, model::Run& run) {
  from_json(json, run);
  Forks totals;
  Reader{json}("forks", totals);
  for (auto& [fork, count] : totals) count = std::max<std::int64_t>(count, 0);
  share_out(totals, run);
  for (const Json& reading : json["readings"]) {
    Reader{reading}("verdict", run.judgement.reading_grades.emplace_back());
  }
}

}  // namespace oomfuzz::formats
