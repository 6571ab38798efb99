// The JSON keys of the model's structs. Reports and baselines are made of these, so a key that a
// release wrote keeps its name and meaning.
#pragma once

#include "harness/model/run.h"
#include "harness/records/codec.h"

namespace oomfuzz::records {

void members(auto& visit, model::Truth& truth) {
  visit("phase", truth.phase);
  visit("module", truth.module);
  visit("root", truth.root);
  visit("activity", truth.activity);
  visit("op", truth.op);
  visit("node", truth.node);
  visit("source", truth.source);
  visit("step", truth.step);
  visit("micro_batch", truth.micro_batch);
  visit("thread", truth.thread);
  visit("device_index", truth.device_index);
  visit("rank", truth.rank);
}

void members(auto& visit, model::Target& target) {
  visit("site", target.site);
  visit("occurrence", target.occurrence);
}

void members(auto& visit, model::Point& point) {
  visit("nth", point.nth);
  visit("bytes", point.bytes);
  members(visit, point.target);
  visit("truth", point.truth);
  visit("leaf_before", point.leaf_before);
  visit("leaf_after", point.leaf_after);
  visit("freed_after", point.freed_after);
  visit("freed_in_step", point.freed_in_step);
  visit("call", point.call);
  visit("surfaces_in", point.surfaces_in);
}

void members(auto& visit, model::Error& error) {
  visit("type", error.type);
  visit("message", error.message);
}

void members(auto& visit, model::Answer& answer) {
  visit("raw", answer.raw);
  visit.inline_fields(answer.fields);
  visit("module_aliases", answer.module_aliases);
}

void members(auto& visit, model::Attribution& attribution) {
  members(visit, attribution.answer);
  visit("verdict", attribution.verdict);
  visit("failure", attribution.failure);
  visit("asked", attribution.asked);
  visit("attached", attribution.attached);
  visit("caught_on_failing_thread", attribution.caught_on_failing_thread);
  visit("on_failing_thread", attribution.on_failing_thread);
  visit("on_witness_thread", attribution.on_witness_thread);
  visit("reloaded", attribution.reloaded);
  visit("diagnosis", attribution.diagnosis);
}

void members(auto& visit, model::Reading& reading) {
  visit("tool", reading.tool);
  visit("nth", reading.nth);
  members(visit, reading.answer);
  visit("verdict", reading.verdict);
}

void members(auto& visit, model::Handler& handler) {
  visit("id", handler.id);
  visit("file", handler.file);
  visit("line", handler.line);
  visit("clause", handler.clause);
}

void members(auto& visit, model::Rewind& rewind) {
  visit("handler", rewind.handler);
  visit("first", rewind.first);
  visit("steps", rewind.steps);
}

void members(auto& visit, model::Sketch& sketch) {
  visit("part", sketch.part);
  visit("owner", sketch.owner);
  visit("name", sketch.name);
  visit("parameter", sketch.parameter);
  visit("count", sketch.count);
  visit("finite", sketch.finite);
  visit("largest", sketch.largest);
  visit("sums", sketch.sums);
}

void members(auto& visit, model::Held& held) {
  visit("nth", held.nth);
  visit("bytes", held.bytes);
  visit("holder", held.holder);
  visit("name", held.name);
}

void members(auto& visit, model::RankEnd& rank) {
  visit("rank", rank.rank);
  visit("standing", rank.standing);
  visit("pending", rank.pending);
  visit("line", rank.line);
  visit("collectives", rank.collectives);
  visit("steps", rank.steps);
}

void members(auto& visit, model::Trial& trial) {
  visit("nth", trial.key.nth);
  visit("bytes", trial.bytes);
  visit.inline_optional("site", trial.target);
  visit("truth", trial.truth);
  visit("surfaced", trial.surfaced);
  visit("operators", trial.operators);
  visit("leaf_before", trial.leaf_before);
  visit("fired", trial.fired);
  visit("fault", trial.key.fault);
  visit("error_shape", trial.key.error_shape);
  visit("tool", trial.key.tool);
  visit("rank", trial.key.rank);
  visit("rewind", trial.key.rewind);
  visit.added("repeat", trial.key.repeat);
  visit("outcome", trial.outcome);
  visit("handler", trial.handler);
  visit("error", trial.error);
  visit("signal", trial.signal);
  visit("output", trial.output);
  visit("attribution", trial.attribution);
  visit.added("ranks", trial.ranks);
  visit("round", trial.round);
  visit("seconds", trial.seconds);
}

void members(auto& visit, model::FindingKey& key) {
  visit("kind", key.kind);
  visit("tool", key.tool);
  visit("cause", key.cause);
  visit("phase", key.phase);
  visit("handler", key.handler);
}

void members(auto& visit, model::Finding& finding) {
  members(visit, finding.key);
  visit("severity", finding.severity);
  visit("known", finding.known);
  visit("message", finding.message);
  visit("replay", finding.replay);
  visit("trials", finding.trials);
}

void members(auto& visit, model::KnownFinding& known) {
  visit("scenario", known.scenario);
  visit("script", known.script);
  visit("device", known.device);
  members(visit, known.key);
  visit("severity", known.severity);
  visit("fault", known.fault);
  visit("error_shape", known.error_shape);
  visit("rank", known.rank);
  visit("points", known.points);
}

void members(auto& visit, model::Tool& tool) {
  visit("name", tool.name);
  visit("version", tool.version);
  visit("fields", tool.fields);
  visit("unavailable", tool.unavailable);
  visit("saves", tool.saves);
  visit("reads_along", tool.reads_along);
  visit("fixed", tool.fixed);
}

}  // namespace oomfuzz::records
