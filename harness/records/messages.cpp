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
}
void members(auto& visit, Kill& kill) { visit("id", kill.id); }
void members(auto& visit, Exited& exited) {
  visit("id", exited.id);
  visit("wait_status", exited.wait_status);
}
void members(auto& visit, Began& began) { visit("torch", began.torch); }
void members(auto& visit, Allocated& allocated) { members(visit, allocated.point); }
void members(auto& visit, Freed& freed) { visit("nth", freed.nth); }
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
