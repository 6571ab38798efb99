#include "harness/records/evidence.h"

#include "harness/records/members.h"

namespace oomfuzz::records {

using StateNumbers = std::vector<std::optional<std::size_t>>;  // one for each checkpoint

void members(auto& visit, model::Checkpoint& checkpoint) {
  visit("step", checkpoint.step);
  visit("at_exit", checkpoint.at_exit);
  visit("dropped_optimizer", checkpoint.dropped_optimizer);
  visit("context", checkpoint.context);
}

void members(auto& visit, model::Accord& accord) {
  visit("deadlock", accord.deadlock);
  visit("other_collective", accord.other_collective);
  visit("other_step", accord.other_step);
  visit("other_pass", accord.other_pass);
  visit("compared", accord.compared);
  visit("unlike", accord.unlike);
  visit("cut_short", accord.cut_short);
}

void members(auto& visit, model::Aftermath& aftermath) {
  visit("checkpoints", aftermath.checkpoints);
  visit("half_precision", aftermath.half_precision);
  visit("at_handler", aftermath.at_handler);
  visit("retried", aftermath.retried);
  visit("retry_site", aftermath.retry_site);
  visit("retry_bytes", aftermath.retry_bytes);
  visit("at_retry", aftermath.at_retry);
  visit("for_good", aftermath.for_good);
  visit("failed_check", aftermath.failed_check);
  visit("failed_probe", aftermath.failed_probe);
  visit("steps", aftermath.steps);
  visit("exited", aftermath.exited);
  visit("endless", aftermath.endless);
  visit("deliberate", aftermath.deliberate);
  visit("accord", aftermath.accord);
}

void members(auto& visit, model::Pass& pass) {
  visit("first", pass.first);
  visit("last", pass.last);
  visit("steps", pass.steps);
  visit("at_entry", pass.at_entry);
  visit("at_exit", pass.at_exit);
}

void members(auto& visit, model::Control& control) {
  visit("tool", control.key.tool);
  visit("survey", control.key.survey);
  visit("rewind", control.key.rewind);
  visit("seed", control.key.seed);
  visit("repeat", control.key.repeat);
  visit("failed", control.failed);
  visit("failure", control.failure);
  visit("passes", control.passes);
  visit("points", control.points);
  visit("timed_out", control.timed_out);
}

Json EvidenceWriter::of(const model::Trial& trial) {
  Json json = to_json(trial);
  if (trial.aftermath != model::Aftermath{}) json["aftermath"] = of(trial.aftermath);
  return json;
}

Json EvidenceWriter::of(const model::Control& control) {
  Json json = to_json(control);
  json["aftermath"] = of(control.aftermath);
  return json;
}

Json EvidenceWriter::of(const model::Aftermath& aftermath) {
  StateNumbers numbers;
  for (const model::Checkpoint& checkpoint : aftermath.checkpoints) {
    numbers.emplace_back();
    if (!checkpoint.state) continue;
    const auto [entry, is_new] = numbers_.try_emplace(checkpoint.state, numbers_.size());
    if (is_new) on_state_({{"number", entry->second}, {"sketches", to_json(*checkpoint.state)}});
    numbers.back() = entry->second;
  }
  Json json = to_json(aftermath);
  json["states"] = to_json(numbers);
  return json;
}

void EvidenceReader::state(const Json& json) {
  std::size_t number = 0;
  model::State state;
  Reader{json}("number", number);
  Reader{json}("sketches", state);
  for (const model::Sketch& sketch : state) {
    if (std::ssize(sketch.sums) != std::min<std::int64_t>(sketch.count, model::most_sums)) {
      throw std::runtime_error("a sketch has the wrong number of sums");
    }
  }
  *numbered(number) = std::move(state);
}

model::Trial EvidenceReader::trial(const Json& json) {
  model::Trial trial;
  from_json(json, trial);
  if (json.contains("aftermath")) trial.aftermath = aftermath(json["aftermath"]);
  return trial;
}

model::Control EvidenceReader::control(const Json& json) {
  model::Control control;
  from_json(json, control);
  control.aftermath = aftermath(json.value("aftermath", Json()));
  return control;
}

model::Aftermath EvidenceReader::aftermath(const Json& json) {
  model::Aftermath aftermath;
  StateNumbers numbers;
  from_json(json, aftermath);
  Reader{json}("states", numbers);
  numbers.resize(aftermath.checkpoints.size());
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    if (numbers[i]) aftermath.checkpoints[i].state = numbered(numbers[i].value_or(0));
  }
  return aftermath;
}

std::shared_ptr<model::State> EvidenceReader::numbered(std::size_t number) {
  return states_.try_emplace(number, std::make_shared<model::State>()).first->second;
}

}  // namespace oomfuzz::records
