#include "harness/sweep/tool_inspection.h"

#include "harness/model/errors.h"
#include "harness/sweep/batch.h"

namespace oomfuzz::sweep {

model::Tool inspect_tool(Worker& worker, const ToolFile& file, double timeout) {
  const Execution execution =
      run_job(worker, {.purpose = records::Purpose::inspect_tool, .tool_file = file.file}, timeout);
  if (const auto* inspected = execution.last<records::ToolInspected>()) {
    model::Tool tool = inspected->tool;
    tool.name = file.name;
    return tool;
  }
  const auto* ended = execution.last<records::Ended>();
  const std::string why = ended != nullptr && ended->error
                              ? ended->error->type + ": " + ended->error->message
                          : execution.timed_out ? "it had not loaded at the timeout"
                                                : "it ended the process.\n" + execution.output;
  throw model::InputError("cannot load the tool " + file.file.string() + ": " + why);
}

}  // namespace oomfuzz::sweep
