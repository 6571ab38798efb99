#include "harness/records/messages.h"

#include "harness/model/errors.h"
#include "harness/records/members.h"
#include "harness/records/wire.h"

namespace oomfuzz::records {

void members(auto& visit, Ranks& ranks) {
  visit("count", ranks.count);
  visit("failed", ranks.failed);
  visit("epilogue", ranks.epilogue);
  visit("last_step", ranks.last_step);
}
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
  visit("buffers", start.job.buffers);
  visit("record_file", start.job.record_file);
  visit("error_text", start.job.error_text);
  visit("ranks", start.job.ranks);
}
void members(auto& visit, Kill& kill) { visit("id", kill.id); }
void members(auto& visit, Exited& exited) {
  visit("id", exited.id);
  visit("wait_status", exited.wait_status);
  visit("peak_bytes", exited.peak_bytes);
}
void members(auto& visit, Stops& stops) { visit("points", stops.points); }
void members(auto& visit, Branch& branch) { visit("target", branch.target); }
void members(auto& visit, Reached& reached) {
  visit("point", reached.point);
  visit("obstacle", reached.obstacle);
  visit("last_safe", reached.last_safe);
}
void members(auto& visit, Forked& forked) { visit("pid", forked.pid); }
void members(auto& visit, Began& began) { visit("torch", began.torch); }
void members(auto& visit, Allocated& allocated) { members(visit, allocated.point); }
void members(auto& visit, Freed& freed) {
  visit("nth", freed.nth);
  visit("step", freed.step);
}
void members(auto& visit, LeafRan& leaf) { visit("module", leaf.module); }
void members(auto& visit, Footprint& footprint) {
  visit("modules", footprint.modules);
  visit("private_bytes", footprint.private_bytes);
}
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
void members(auto& visit, Collective& collective) {
  visit("group", collective.group);
  visit("members", collective.members);
  visit("op", collective.op);
  visit("bytes", collective.bytes);
  visit("step", collective.step);
  visit("passes", collective.passes);
}
void members(auto& visit, Stands& stands) {
  visit("line", stands.line);
  visit("may_wait", stands.may_wait);
}
void members(auto& visit, Replica& replica) {
  visit("step", replica.step);

  visit("parameters", replica.parameters);
}
void members(auto& visit, RankExited& exited) {
  visit("rank", exited.rank);
  visit("wait_status", exited.wait_status);
}
void members(auto& visit, Ended& ended) {
  visit("ending", ended.ending);
  visit("error", ended.error);
}

namespace {

// A message is this, the size of the rest, and the rest.
constexpr std::string_view mark = "\xf0\x0f";
constexpr std::size_t head_size = mark.size() + sizeof(std::uint32_t);

[[noreturn]] void damaged(const std::string& how) {
  throw model::HarnessError("a message between oomfuzz's processes is damaged (" + how +
                            "). Does the program write to descriptors that it did not open?");
}

}  // namespace

template <typename Message>
std::string encode(const Message& message) {
  constexpr std::size_t usual_size = 512;
  Packer packer;
  packer.bytes.reserve(usual_size);
  packer.bytes.append(mark).resize(head_size);
  packer.pack(message);
  const auto size = static_cast<std::uint32_t>(packer.bytes.size() - head_size);
  std::memcpy(packer.bytes.data() + mark.size(), &size, sizeof size);
  return std::move(packer.bytes);
}

template <typename Message>
Message decode(std::string_view bytes) {
  try {
    Unpacker unpacker{bytes};
    unpacker.take(head_size);
    return unpacker.next<Message>();
  } catch (const std::runtime_error& error) {
    damaged(error.what());
  }
}

std::optional<std::string_view> take_message(std::string_view& stream) {
  if (stream.size() < head_size) return std::nullopt;
  if (!stream.starts_with(mark)) damaged("foreign bytes");
  const std::size_t size = head_size + Unpacker{stream.substr(mark.size())}.next<std::uint32_t>();
  if (stream.size() < size) return std::nullopt;
  return std::exchange(stream, stream.substr(size)).substr(0, size);
}

template std::string encode(const Order&);
template std::string encode(const Reply&);
template std::string encode(const Record&);
template Order decode(std::string_view);
template Reply decode(std::string_view);
template Record decode(std::string_view);

}  // namespace oomfuzz::records
