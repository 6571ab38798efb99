// One run of the program with one fault, and what followed.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "harness/model/aftermath.h"
#include "harness/model/fault.h"
#include "harness/model/point.h"

namespace oomfuzz::model {

enum class Outcome { raised, recovered, other_error, crashed, hung };
constexpr auto names(Outcome) {
  return std::array{"raised", "recovered", "other_error", "crashed", "hung"};
}

enum class Verdict { exact, near, wrong, silent, tool_error };
constexpr auto names(Verdict) {
  return std::array{"exact", "near", "wrong", "silent", "tool_error"};
}

// Puts every random generator and the batch-norm statistics back as they were when a pass began.
struct Rewind {
  Handler handler;
  std::int64_t first = 0;    // the `nth` of that pass's first allocation
  std::optional<int> steps;  // to go on for after the fault, if more than usual

  auto operator<=>(const Rewind&) const = default;
};

// A trial's identity, and all that is needed to ask for one.
struct TrialKey {
  std::optional<std::int64_t> nth;  // empty while `--fault none` has met no OOM
  Fault fault = Fault::once;
  ErrorShape error_shape = ErrorShape::cuda;
  std::optional<std::string> tool;
  int rank = 0;
  std::optional<Rewind> rewind;  // when the handler has the error
  bool repeat = false;           // the same trial once more

  auto operator<=>(const TrialKey&) const = default;
};

struct Error {
  std::string type;
  std::string message;

  bool operator==(const Error&) const = default;
};

// What a tool said when it was read once.
struct Answer {
  std::optional<std::string> raw;
  Fields fields;
  std::vector<std::string> module_aliases;  // what other roots call the module that it named

  bool operator==(const Answer&) const = default;
};

struct Attribution {
  Answer answer;  // from `report`, on the catching thread
  Verdict verdict = Verdict::silent;
  std::optional<std::string> failure;  // how the tool itself failed
  bool asked = false;                  // false if the error never reached Python
  bool attached = false;               // false if the fault came before any model's forward
  bool caught_on_failing_thread = false;
  // From `peek` at the moment of the fault. The witness is a thread that has run nothing else.
  std::optional<Answer> on_failing_thread;
  std::optional<Answer> on_witness_thread;
  std::optional<Answer> reloaded;        // from its saved record, in another process
  std::optional<std::string> diagnosis;  // the cause, if it is not `exact`

  bool operator==(const Attribution&) const = default;
};

// The allocation that failed, as the trial itself saw it.
struct Failure {
  std::int64_t bytes = 0;
  Target target;
  Truth truth;
  std::vector<std::string> operators;  // `truth.op` and those nested in it
  std::optional<std::string> leaf_before;
};

struct Trial {
  TrialKey key;
  bool fired = false;
  // If the fault did not fire, these three repeat the census.
  std::optional<std::int64_t> bytes;
  std::optional<Target> target;
  std::optional<Truth> truth;
  std::optional<Truth> surfaced;  // where a deferred error was raised; `truth` is its cause
  std::vector<std::string> operators;
  std::optional<std::string> leaf_before;
  std::optional<Outcome> outcome;  // empty if nothing failed
  std::optional<Error> error;
  std::optional<std::string> signal;  // what ended a crashed trial
  std::optional<std::string> output;  // the last of it, where the trial ended badly
  std::optional<Attribution> attribution;
  std::optional<Handler> handler;  // empty if the error simply propagated
  std::vector<RankEnd> ranks;
  Aftermath aftermath;
  int round = 0;  // later rounds hold the trials that oracles asked for
  double seconds = 0;

  bool operator==(const Trial&) const = default;
};

}  // namespace oomfuzz::model
