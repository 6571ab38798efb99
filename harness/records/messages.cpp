#include "harness/records/messages.h"

#include "harness/model/errors.h"
#include "harness/records/members.h"

namespace oomfuzz::records {

void members(auto& visit, Start& start) {
  visit("id", start.id);
  visit("purpose", start.job.purpose);
  visit("fault", start.job.fault);
  visit("error_shape", start.job.error_shape);
  visit("target", start.job.target);
  visit("tool_file", start.job.tool_file);
  visit("point_steps", start.job.point_steps);
  visit("stop_step", start.job.stop_step);
  visit("stop_passes", start.job.stop_passes);
  visit("seed", start.job.seed);
  visit("probes_context", start.job.probes_context);
  visit("probes_state", start.job.probes_state);
  visit("survey", start.job.survey);
  visit("rewind", start.job.rewind);
  visit("check_file", start.job.check_file);
  visit("reads_tool", start.job.reads_tool);
  visit("record_file", start.job.record_file);
  visit("error_text", start.job.error_text);
}
void members(auto& visit, Kill& kill) { visit("id", kill.id); }
void members(auto& visit, Exited& exited) {
  visit("id", exited.id);
  visit("wait_status", exited.wait_status);
}
void members(auto& visit, Began& began) { visit("torch", began.torch); }
void members(auto& visit, Allocated& allocated) { members(visit, allocated.point); }
void members(auto& visit, Freed& freed) {
  visit("nth", freed.nth);
  visit("step", freed.step);
}
void members(auto& visit, LeafRan& leaf) { visit("module", leaf.module); }
template <typename Empty>
requires std::is_empty_v<Empty>
void members(auto& /*visit*/, Empty& /*empty*/) {}
void members(auto& visit, Remark& remark) { visit("text", remark.text); }
void members(auto& visit, UsesAllocator& uses) { visit("mode", uses.mode); }
void members(auto& visit, Checked& checked) {
  visit("points", checked.points);
  visit("phase", checked.phase);
}
void members(auto& visit, Surfaced& surfaced) { members(visit, surfaced.truth); }
void members(auto& visit, Fired& fired) {
  visit("bytes", fired.failure.bytes);
  visit("target", fired.failure.target);
  visit("truth", fired.failure.truth);
  visit("operators", fired.failure.operators);
  visit("leaf_before", fired.failure.leaf_before);
}
void members(auto& visit, Raised& raised) { members(visit, raised.error); }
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
void members(auto& visit, Handled& handled) {
  visit("handler", handled.handler);
  visit("context", handled.context);
}
void members(auto& visit, Retried& retried) { visit("held", retried.held); }
void members(auto& visit, Resumed& resumed) {
  visit("site", resumed.site);
  visit("bytes", resumed.bytes);
}
void members(auto& visit, Lingered& lingered) { visit("held", lingered.held); }
void members(auto& visit, Checkpointed& checkpointed) {
  visit("step", checkpointed.step);
  visit("at_exit", checkpointed.at_exit);
  visit("dropped_optimizer", checkpointed.dropped_optimizer);
  visit("context", checkpointed.context);
  visit("state", checkpointed.state);
}
void members(auto& visit, CheckFailed& failed) { visit("text", failed.text); }
void members(auto& visit, ProbeFailed& failed) { visit("text", failed.text); }
void members(auto& visit, PassBegan& began) {
  visit("first", began.first);
  visit("step", began.step);
  visit("context", began.context);
}
void members(auto& visit, PassEnded& ended) {
  visit("pass", ended.pass);
  visit("last", ended.last);
  visit("step", ended.step);
  visit("context", ended.context);
}
void members(auto& visit, ToolRead& read) {
  visit("answer", read.answer);
  visit("at", read.at);
}
void members(auto& visit, ToolCalled& called) { visit("function", called.function); }
void members(auto& visit, ToolReturned& returned) { members(visit, returned.attribution); }
void members(auto& visit, ToolInspected& inspected) { members(visit, inspected.tool); }
void members(auto& visit, Ended& ended) {
  visit("ending", ended.ending);
  visit("error", ended.error);
}

namespace {

template <typename Message, std::size_t Index = 0>
Message decode_alternative(std::size_t index, const Json& body) {
  if constexpr (Index == std::variant_size_v<Message>) {
    throw std::runtime_error("unknown type");
  } else {
    if (index != Index) return decode_alternative<Message, Index + 1>(index, body);
    std::variant_alternative_t<Index, Message> value;
    from_json(body, value);
    return value;
  }
}

}  // namespace

template <typename Message>
std::string encode(const Message& message) {
  Json body = std::visit([](const auto& value) { return to_json(value); }, message);
  return dump(Json::array({message.index(), std::move(body)}));
}

template <typename Message>
Message decode(std::string_view line) {
  try {
    const Json json = Json::parse(line);
    return decode_alternative<Message>(json.at(0).get<std::size_t>(), json.at(1));
  } catch (const std::exception& error) {
    throw model::HarnessError(std::string("a message between oomfuzz's processes is damaged (") +
                              error.what() + "). Does the program write to descriptors that it " +
                              "did not open?");
  }
}

template std::string encode(const Order&);
template std::string encode(const Reply&);
template std::string encode(const Record&);
template Order decode(std::string_view);
template Reply decode(std::string_view);
template Record decode(std::string_view);

}  // namespace oomfuzz::records
