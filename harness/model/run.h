// Everything about the sweep of one program. A report is a list of these.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "harness/model/control.h"
#include "harness/model/finding.h"
#include "harness/model/invocation.h"
#include "harness/model/trial.h"

namespace oomfuzz::model {

struct Tool {
  std::string name;
  std::optional<std::string> version;
  std::vector<std::string> fields;         // those it claims to report; empty if it does not say
  std::optional<std::string> unavailable;  // why it was not run, and the cure
  bool saves = false;                      // it has save() and load()
  bool reads_along = true;                 // it has something to say with no failure
  std::vector<std::string> fixed;          // kinds of finding that this version is seen not to have

  bool operator==(const Tool&) const = default;
};

// What the program is left of each card, in bytes.
struct Limits {
  std::optional<std::int64_t> capacity;
  std::int64_t reserve = 0;
  std::int64_t neighbour = 0;
  int neighbour_step = 0;

  bool operator==(const Limits&) const = default;
};

// Which of its kernels' results a device computes. Only `vgpu` has a choice.
enum class Values { all, small, none };
constexpr auto names(Values) { return std::array{"all", "small", "none"}; }

// How many trials were forked where.
struct Forks {
  std::int64_t at_point = 0;
  std::int64_t earlier = 0;
  std::int64_t at_start = 0;

  bool operator==(const Forks&) const = default;
};

// One of `count` shares of the plan, from 1.
struct Shard {
  static constexpr int most = 100000;

  int index = 1;
  int count = 1;

  [[nodiscard]] bool is_valid() const { return 1 <= index && index <= count && count <= most; }

  bool operator==(const Shard&) const = default;
};

struct Run {
  std::string program;  // the script or `-m MODULE`, with arguments
  std::string script;   // its file name or module alone; a scenario's has its arguments
  std::optional<std::string> scenario;
  Device device = Device::cpu;
  std::optional<std::string> gpu;  // the card that `vgpu` stood in for
  Values values = Values::all;
  std::optional<AllocatorMode> allocator;
  Limits limits;
  std::string torch;
  int ranks = 0;            // 0 unless the job is distributed
  std::optional<int> rank;  // the one that is failed
  Fault fault = Fault::once;
  bool dry_run = false;
  bool strict = false;
  bool complete = true;   // false if the sweep broke off
  bool narrowed = false;  // the user chose among the points
  bool thinned = false;   // only a few points of each site were planned
  int steps = 0;          // optimizer steps that the points cover
  bool ran_out = false;   // by itself, in the census
  std::vector<Tool> tools;
  std::vector<std::string> remarks;  // the notes that do not follow from the trials
  std::vector<std::string> notes;
  std::optional<std::string> problem;  // why nothing was tested, or why the sweep broke off

  // Parts of one sweep have the same hash of what was asked for, and of the whole plan.
  std::string identity;
  std::string plan_id;
  std::optional<Shard> shard;
  Baseline baseline;  // a shard's, for the merge
  Invocation invocation;

  Points points;
  std::int64_t selected = 0;          // points that passed the selectors
  std::vector<std::int64_t> planned;  // the `nth` of those chosen among them
  std::vector<std::string> merged;    // repeated blocks, of which only the ends were planned
  Forks forks;
  std::vector<Trial> trials;
  std::vector<Control> controls;  // not in finished reports
  std::vector<Reading> readings;  // of a dry run
  std::vector<Finding> findings;
  int unjudged = 0;  // trials that recovered, and whose state could not be compared
  Baseline gone;     // known findings that did not show though their points were tried

  bool operator==(const Run&) const = default;
};

inline bool has_point(const Run& run, std::int64_t nth) {
  return nth >= 1 && nth <= std::ssize(run.points);
}

}  // namespace oomfuzz::model
