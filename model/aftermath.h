// What the probes saw of a program after its fault, or in a run with none. Oracles judge it, and
// a finished report leaves it out, except for the handler.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/ranks.h"
#include "model/results.h"

namespace oomfuzz::model {

// The `try` or `with` that dealt with the error.
struct Handler {
  std::string id;  // survives edits elsewhere in its file
  std::string file;
  int line = 0;
  std::string clause;      // file:line of its `except`
  bool names_oom = false;  // that clause does, in its type or in a condition

  [[nodiscard]] Handler statement() const { return {id, file, line}; }
  auto operator<=>(const Handler&) const = default;
};

// In the order in which a difference is looked for: causes before their effects.
enum class Part { gradient, parameter, optimizer, scheduler, scaler, buffer };
constexpr auto names(Part) {
  return std::array{"gradient", "parameter", "optimizer", "scheduler", "scaler", "buffer"};
}

constexpr std::size_t most_sums = 8;

// A tensor or a number, in a few figures. `sums` is linear in it, and on the scale of its elements.
struct Sketch {
  Part part = Part::parameter;
  std::string owner;  // a model, optimizer, scheduler or scaler
  std::string name;
  std::string parameter;  // the one that it belongs to, if any
  std::int64_t count = 0;
  bool finite = true;
  double largest = 0;
  std::vector<double> sums;
  double precision = 0;  // of its type; 0 for whole numbers, and if it is not known

  bool operator==(const Sketch&) const = default;
};

using State = std::vector<Sketch>;
using Context = std::vector<std::string>;  // sorted facts, each "topic: statement"

// The program after an optimizer step or an update by hand, or at its exit.
struct Observation {
  int step = 0;  // those completed
  bool at_exit = false;
  bool dropped_optimizer = false;  // the one in whose step() the fault was
  Context context;
  std::shared_ptr<const State> state;  // trials that agree share it; null if it was not taken
  bool by_hand = false;
  bool rebuilt = false;  // a model has run that is newer than the fault
  std::int64_t nth = 0;  // of the last allocation before it, in a run with no fault
  int feeds = 0;         // so far

  bool operator==(const Observation&) const = default;
};

enum class Holder { engine, garbage, exception, program, thread };
constexpr auto names(Holder) {
  return std::array{"engine", "garbage", "exception", "program", "thread"};
}

// Memory from before the fault that is alive, and is no part of the state.
struct Held {
  std::int64_t nth = 0;
  std::int64_t bytes = 0;
  Holder holder = Holder::program;
  std::string name;  // of the variable or hook, where one leads straight to it

  bool operator==(const Held&) const = default;
};

// One entry into a handler's body, in a run with no fault.
struct Entry {
  std::int64_t first = 0;  // the `nth` of its allocations
  std::int64_t last = 0;
  int steps = 0;  // completed within it
  Context at_entry;
  std::optional<Context> at_exit;
  bool feeds_backward = false;  // gradients were accumulated in it, or through what it computed

  bool operator==(const Entry&) const = default;
};

// A file that the program wrote between its handler and its next work, or its end.
struct Written {
  Handler handler;  // that had the error then
  std::string name;

  bool operator==(const Written&) const = default;
};

// Under a lasting fault, a program that fails this often with no step between is stopped. Handlers
// that mean to give up do so sooner.
constexpr int most_failures = 250;

// What a rewind had to put back.
struct Rewound {
  bool drew = false;      // random numbers
  bool advanced = false;  // buffers that a forward changes, such as a batch norm's

  [[nodiscard]] bool any() const { return drew || advanced; }
  bool operator==(const Rewound&) const = default;
};

// The exception that ended the program, other than the fault's.
struct LastError {
  std::string type;
  std::string line;        // file:line, the innermost of the user's if there is one
  bool own_check = false;  // an `assert` or a `raise` of the user's

  bool operator==(const LastError&) const = default;
};

struct Aftermath {
  std::vector<Observation> observations;
  bool half_precision = false;
  std::vector<Handler> met;  // each handler that the error entered, if only to be raised again
  std::optional<Written> written;
  bool watched_files = true;  // not so in the evidence of the first release
  std::optional<Context> at_handler;
  bool retried = false;  // a module has run since
  // The site and size of the retry's first allocation, which tell of its batch.
  std::string retry_site;
  std::int64_t retry_bytes = 0;
  std::vector<Held> at_retry;
  std::vector<Held> for_good;  // two steps or calls later, and for a thread at the exit
  bool checked = false;        // by the user's own invariant
  std::optional<std::string> failed_check;
  std::optional<std::string> failed_probe;  // there are then no observations and no holders
  int steps = 0;                            // that trained anything, since the fault
  bool exited = false;
  bool endless = false;     // stopped for failing again and again
  bool deliberate = false;  // the error that ended it was the program's own `raise`
  std::optional<Accord> accord;
  bool watched_results = true;  // not so in the evidence of earlier releases
  std::vector<Feed> feeds;
  std::vector<Result> results;  // in the order in which they ended
  int failures = 0;             // after the first
  // With no optimizer step since the fault, `for_good` was taken after this many feeds.
  std::optional<int> held_after_feeds;
  Rewound rewound;
  std::optional<LastError> last_error;
  bool blocked = false;  // it was ended because each of its threads waited for another

  bool operator==(const Aftermath&) const = default;
};

}  // namespace oomfuzz::model
