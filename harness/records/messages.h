// The wire between the command, its worker and the worker's children.
//
//   command --Order--> worker     a packet; `Start` carries the job's record and output pipes
//   command <--Reply-- worker     a packet
//   command <--Record-- job       a line on the job's record pipe, written as it happens
//
// A job says `Fired` before it fails the allocation and `ToolCalled` before it calls a tool, so a
// crash or a hang still has a place. Both ends come from one build: nothing here is versioned.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "harness/model/run.h"

namespace oomfuzz::records {

enum class Purpose { inspect_tool, census, trial };
constexpr auto names(Purpose) { return std::array{"inspect_tool", "census", "trial"}; }

struct Job {
  Purpose purpose = Purpose::census;
  model::Fault fault = model::Fault::once;
  model::ErrorShape error_shape = model::ErrorShape::cuda;
  std::optional<model::Target> target;  // a trial without one waits for an OOM of the program's own
  std::optional<std::string> tool_file;
  std::optional<int> point_steps;  // the census records this many optimizer steps
  std::optional<int> stop_step;    // where no fault has fired, stop after this many
  std::optional<int> stop_passes;  // stop after this many passes if no step is coming
};

// A recovered trial goes on for this many optimizer steps.
constexpr int steps_after_fault = 2;

struct Start {
  int id = 0;
  Job job;
};
struct Kill {
  int id = 0;
};
using Order = std::variant<Start, Kill>;

struct Exited {
  int id = 0;
  int wait_status = 0;
};
using Reply = std::variant<Exited>;

// The imports are over and the job's own work begins.
struct Began {
  std::string torch;
};
struct Allocated {
  model::Point point;
};
struct Freed {
  std::int64_t nth = 0;
};
struct LeafRan {
  std::string module;
};
struct Stepped {};
struct ReadFromFolder {};
struct Remark {
  std::string text;
};
struct UsesAllocator {
  model::AllocatorMode mode = model::AllocatorMode::native;
};
// In a census for deferred faults: an error left at these points would surface now.
struct Checked {
  std::vector<std::int64_t> points;
  model::Phase phase = model::Phase::setup;
};
// The census met an OOM of the program's own.
struct RanOut {};
struct Fired {
  model::Failure failure;
};
struct Surfaced {
  model::Truth truth;
};
// The program is about to see the OOM as this Python exception.
struct Raised {
  model::Error error;
};
struct ToolCalled {
  std::string function;
};
// Ends a `ToolCalled`, with all that is known of the tool so far.
struct ToolReturned {
  model::Attribution attribution;
};
struct ToolInspected {
  model::Tool tool;
};

enum class Ending {
  finished,
  stopped_at_step,
  stopped_idle,
  gave_up,  // a non-zero exit status, or the fault's own error
  failed,   // any other uncaught exception
  broke,    // the harness, not the program
};
constexpr auto names(Ending) {
  return std::array{"finished", "stopped_at_step", "stopped_idle", "gave_up", "failed", "broke"};
}

struct Ended {
  Ending ending = Ending::finished;
  std::optional<model::Error> error;
};

using Record = std::variant<Began, Allocated, Freed, LeafRan, Stepped, ReadFromFolder, Remark,
                            UsesAllocator, Checked, RanOut, Fired, Surfaced, Raised, ToolCalled,
                            ToolReturned, ToolInspected, Ended>;

// One line, without its newline. `Message` is Order, Reply or Record.
template <typename Message>
std::string encode(const Message& message);

// Throws HarnessError if the line is damaged.
template <typename Message>
Message decode(std::string_view line);

}  // namespace oomfuzz::records
