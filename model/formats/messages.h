// The wire between the command, its worker and the worker's children.
//
//   command --Order--> worker     a packet
//   command <--Reply-- worker     a packet
//   command <--Event-- job       on the job's event pipe, written as it happens
//
// A trunk has a socket of its own, for orders and replies: see agent/branching/trunk.h.
//
// A job says `Fired` before it fails the allocation and `ToolCalled` before it calls a tool, so a
// crash or a hang still has a place. Both ends come from one build: nothing here is versioned.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "model/evidence.h"
#include "model/fit.h"
#include "model/spec.h"

namespace oomfuzz::formats {

enum class Purpose { inspect_tool, load_record, census, control, trial };
constexpr auto names(Purpose) {
  return std::array{"inspect_tool", "load_record", "census", "control", "trial"};
}

// How far a distributed job goes on once it has been seen enough of. A rank that is a collective
// behind shows that only at the end.
enum class Epilogue { none, brief, whole };

// A job with ranks is their launcher. The rest of `Job` is for the rank that is failed.
struct Ranks {
  int count = 1;
  int failed = 0;
  Epilogue epilogue = Epilogue::none;
  std::optional<int> last_step;  // up to which replicas are sketched

  auto operator<=>(const Ranks&) const = default;
};

// A hog plants a share at each of its points. After the last it leaves the program so little that
// the allocations which the census has next cannot all be made.
struct Planting {
  model::Hog kind = model::Hog::tensor;
  std::vector<model::PointId> points;
  std::int64_t peak = 0;  // of the census
  // What is left in the allocator's two pools.
  std::int64_t small_slack = 0;
  std::int64_t large_slack = 0;

  auto operator<=>(const Planting&) const = default;
};

struct Job {
  Purpose purpose = Purpose::census;
  model::Fault fault = model::Fault::once;
  model::ErrorShape error_shape = model::ErrorShape::cuda;
  std::optional<model::PointId>
      target;  // a trial without one waits for an OOM of the program's own
  std::optional<std::string> tool_file;
  std::optional<int> point_steps;  // the census lists this many optimizer steps
  std::optional<int> stop_step;    // where no fault has fired, stop after this many
  std::optional<int> stop_calls;   // stop after this many calls of a model if no step is coming
  std::vector<model::Range> late_steps;  // see model::Evidence
  bool scouts = false;  // a census then goes on for a while, only to look for handlers
  int seed = 0;
  bool probes_context = false;
  bool probes_memory = false;  // which frees some
  bool probes_state = false;
  bool probes_results = false;
  bool nudges = false;
  bool may_rejoin = false;  // see harness/collect/rejoining.h
  model::Compile compile = model::Compile::eager;
  bool loads_in_process = false;  // what DataLoader workers would, since they cannot be forked
  std::vector<std::int64_t> forgiven;
  std::optional<model::Handler> survey;
  std::optional<model::Rewind> rewind;
  std::optional<std::string> check_file;
  bool reads_tool = false;  // at every point of a control
  bool buffers = false;     // its many events, the last of which a sudden exit then loses
  std::optional<std::string> record_file;  // for the tool to save, or to load
  std::string error_text;                  // of the trial whose record is loaded
  std::optional<Ranks> ranks;
  std::optional<Planting> hog;
  bool weighs = false;            // a census then says what the allocator made of each point
  std::optional<int> world_size;  // the program stands for rank 0 of so many

  auto operator<=>(const Job&) const = default;
};

// A recovered trial goes on for this many optimizer steps, or for one of each optimizer.
constexpr int steps_after_fault = 2;
constexpr int most_steps_after_fault = 8;

// A census looks for further handlers for this many steps or calls of a model, and this long. It
// takes longer while one of the user's own has not been seen.
constexpr int scouted_steps = 2000;
constexpr std::chrono::seconds scouting_time{5};
constexpr std::chrono::seconds long_scouting_time{30};

// It carries the job's event pipe, its output pipe, and then a trunk's socket or an event pipe
// for each rank.
struct Start {
  int id = 0;
  Job job;
};
struct Kill {
  int id = 0;
};
struct Stops {
  std::vector<model::PointId> points;
};
// It carries what `Start` does.
struct Branch {
  Job job;
};
struct GoOn {};
using Order = std::variant<Start, Kill, Stops, Branch, GoOn>;

// What makes a fork unsafe.
struct Obstacle {
  enum class Kind {
    thread,
    process,
    files,
    programs,
    connection,
    descriptor,
    lock,
    real_file,
    large_file,
    timer,
    signal,
    no_fork,
  };

  Kind kind = Kind::no_fork;
  std::string name;  // of the thread, the process or the file

  auto operator<=>(const Obstacle&) const = default;
};

struct Exited {
  int id = 0;
  int wait_status = 0;
  std::int64_t peak_bytes = 0;
  bool is_void = false;  // a branch has done what it could only have done in a run of its own
};
struct Reached {
  model::PointId point;
  std::optional<Obstacle> obstacle;
  std::optional<model::PointId> last_safe;
};
struct Forked {
  int pid = 0;
  bool lacks_connections = false;  // that its trunk has
};
using Reply = std::variant<Exited, Reached, Forked>;

// The imports are over and the job's own work begins.
struct Began {
  std::string torch;
  int pid = 0;
  int root = 0;  // of all the job's processes
};
struct Allocated {
  model::Point point;
  int stack = 0;  // a number that a `Guarded` explains
};
// The handlers around the allocations of one stack, which was first seen at that step.
struct Guarded {
  int stack = 0;
  int step = 0;
  int calls = 0;
  std::vector<model::Guard> guards;  // with no points
  std::vector<int> sought;           // places among those: the user's own, and any that name an OOM
};
// The census has all its points. Nothing that the program does from here on counts against it.
struct Scouting {};
struct Freed {
  std::int64_t nth = 0;
  int step = 0;
  bool by_its_operator = false;  // known only to a census that weighs
};
// These three come from such a census.
struct Weighed {
  std::int64_t nth = 0;
  std::int64_t bytes = 0;
  std::int64_t reserved = 0;
  bool was_short = false;  // the allocator has had to empty its cache, now or before
};
struct Owned {
  std::int64_t nth = 0;
  model::Owner owner;
};
struct ModelCalled {};
struct Planted {
  model::Culprit culprit;
};
struct LeafRan {
  std::string module;
};
// In a trial, only after the fault, and only if it trained anything.
struct Stepped {};
struct ReadFromFolder {};
// The program takes a port that it has chosen itself.
struct TakesPort {};
// It starts what may be a Python process with work of its own.
struct StartsPython {};
// The work of a DataLoader's workers is done in this process.
struct StandsInForWorkers {
  bool is_faithful = true;
};
// At the end of a census.
struct Footprint {
  std::string modules;  // a hash of the program's own that it has imported
  std::int64_t private_bytes = 0;
  std::vector<model::Handler> handlers;  // in those modules, the ones that name an OOM
};
struct Remark {
  std::string text;
  bool undercounts = false;  // it tells of memory that a card would take, and vgpu does not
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
struct FailedAgain {};
// The error has reached this handler. A later one replaces it.
struct Handled {
  model::Handler handler;
};
// A module runs, for the first time since a handler had the error.
struct Retried {};
// The `for` loop nearest to the handler, which nothing ends early, has gone on to its next item.
struct NextTurn {};
// The first allocation after `Retried`.
struct Resumed {
  std::string site;
  std::int64_t bytes = 0;
};
struct Fed {
  model::Feed feed;
};
struct Left {
  model::Result result;
  model::Leaves leaves;
};
// When the probes look at the program. `update`: the weights were changed by hand. `later`: the
// program has left the handler's statement, with no step since the fault.
enum class Moment { handler, retry, step, update, later, exit };
// What a trial's results do not show, and must be as with no fault if it is to end early.
struct Standing {
  model::Context context;
  bool keeps_weights = false;      // no model's have been written or replaced since the handler
  std::vector<std::string> files;  // the names of those that it has written so far
};
// A trial is looked at `later` this often at most.
constexpr int most_later_looks = 5;
// What they saw then. Each fills its own members.
struct Observed {
  Moment moment = Moment::step;
  int step = 0;
  std::optional<model::Context> context;
  std::optional<model::State> state;
  bool dropped_optimizer = false;
  bool half_precision = false;
  std::optional<std::vector<model::Held>> held;
  std::optional<model::Written> written;
  bool checked = false;
  std::optional<std::string> failed_check;
  bool rebuilt = false;
  std::int64_t nth = 0;
  std::vector<Left> files;
  std::optional<Standing> standing;
};
struct ProbeFailed {
  std::string text;
};
struct EntryBegan {
  std::int64_t first = 0;
  int step = 0;
  model::Context context;
};
struct EntryEnded {
  int entry = 0;  // counts those that began, from 0
  std::int64_t last = 0;
  int step = 0;
  model::Context context;
};
struct EntryFedBackward {
  int entry = 0;
};
// With no fault: at a point, or from a loaded record.
struct ToolRead {
  model::Answer answer;
  std::optional<model::PointId> at;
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

// A rank is about to make this collective.
struct Collective {
  std::string group;  // for a send or a receive, also its two ends
  int members = 0;
  std::string op;
  std::int64_t bytes = 0;  // 0 unless all members must give as many
  int step = 0;
  int calls = 0;  // of a root model so far
};
constexpr std::chrono::milliseconds heartbeat{100};
// At each heartbeat: where a rank's main thread is.
struct Stands {
  std::string line;
  bool may_wait = true;  // for a send or a receive, which it might only have posted
};
// A rank has taken a step. It leaves its parameters out after `Ranks::last_step`.
struct Replica {
  int step = 0;
  model::State parameters;
};
// From the launcher.
struct RankExited {
  int rank = 0;
  int wait_status = 0;
};

enum class Ending {
  finished,
  stopped_at_step,
  stopped_idle,
  stopped_failing,
  escaped,        // the fault's own error
  gave_up,        // a non-zero exit status, or the handler's own error
  gave_up_later,  // the program's own error, after it had gone on
  failed,         // any other uncaught exception
  lost_peer,      // another rank had gone when this one needed it
  broke,          // the harness, not the program
};
constexpr auto names(Ending) {
  return std::array{"finished", "stopped_at_step", "stopped_idle", "stopped_failing", "escaped",
                    "gave_up",  "gave_up_later",   "failed",       "lost_peer",       "broke"};
}

constexpr bool is_stop(Ending ending) {
  return ending == Ending::stopped_at_step || ending == Ending::stopped_idle ||
         ending == Ending::stopped_failing;
}

// A rank goes on after a stop, since the others need it, and says this again at its real end.
struct Ended {
  Ending ending = Ending::finished;
  std::optional<model::Error> error;
  std::optional<model::LastError> last_error;
};

using Event =
    std::variant<Began, Allocated, Freed, LeafRan, Stepped, ReadFromFolder, Footprint, Remark,
                 UsesAllocator, Checked, RanOut, Fired, Surfaced, Raised, FailedAgain, Handled,
                 Retried, Resumed, Observed, ProbeFailed, EntryBegan, EntryEnded, EntryFedBackward,
                 ToolRead, ToolCalled, ToolReturned, ToolInspected, Collective, Stands, Replica,
                 RankExited, Ended, Guarded, Scouting, Fed, Left, model::Rewound, NextTurn,
                 TakesPort, StartsPython, StandsInForWorkers, Weighed, Owned, ModelCalled, Planted>;

// `Message` is Order, Reply or Event.
template <typename Message>
std::string encode(const Message& message);

// Throws HarnessError if the bytes are damaged.
template <typename Message>
Message decode(std::string_view bytes);

// Cuts the first message off a stream of them, unless it is not whole yet. Throws as `decode` does.
std::optional<std::string_view> take_message(std::string_view& stream);

}  // namespace oomfuzz::formats
