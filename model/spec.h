// What was asked for. model/options/table.cpp declares the option behind each member.
#pragma once

#include <compare>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "model/finding.h"
#include "model/gpu_profile.h"
#include "model/hog.h"

namespace oomfuzz::model {

struct Range {
  std::int64_t first = 0;
  std::int64_t last = 0;

  [[nodiscard]] bool contains(std::int64_t value) const { return first <= value && value <= last; }
  auto operator<=>(const Range&) const = default;
};

// One call of a library can have hundreds of sites, and each trial of a handler takes seconds
// there.
constexpr int default_per_handler = 64;

// A point must match every selector that is set, and any one entry of a list.
struct Selection {
  std::vector<Range> nth;
  std::vector<std::string> sites;
  std::vector<Range> occurrences;
  std::vector<Phase> phases;
  std::vector<Activity> activities;
  std::vector<Thread> threads;
  std::vector<std::string> modules;  // globs
  std::vector<std::string> ops;
  std::vector<Range> steps;
  std::vector<Range> micro_batches;
  std::int64_t min_bytes = 0;
  bool all = false;
  std::optional<std::int64_t> sample;
  std::uint64_t seed = 0;
  std::optional<int> per_phase;
  std::vector<std::string> handlers;  // globs
  std::optional<int> per_handler;

  bool operator==(const Selection&) const = default;
};

// How the process of a command is got at. It follows from a first run of the command.
struct Approach {
  // The process that is forked for each job: the swept one, or one above it. With none, each job
  // starts the whole command.
  std::optional<std::string> host;
  bool is_tied = false;  // it talks to the command's other processes, whose ending then counts
  bool has_sockets = false;
  std::string names;  // as in model/formats/gate.h
  std::vector<std::string> remarks;

  bool operator==(const Approach&) const = default;
};

struct Program {
  std::vector<std::string> words;  // as after `python`, or a whole command
  std::optional<std::string> scenario;
  std::optional<std::filesystem::path> directory;  // to run in, if not the present one

  bool is_command = false;
  std::optional<std::string> process;  // of the command, the one that is swept
  std::optional<std::string> test;     // or, where it runs pytest, the test
  Approach approach;

  bool operator==(const Program&) const = default;
};

// Which of its kernels' results a device computes. Only `vgpu` has a choice.
enum class Values { all, small, none };
constexpr auto names(Values) { return std::array{"all", "small", "none"}; }

struct Neighbour {
  std::int64_t bytes = 0;
  int step = 0;

  bool operator==(const Neighbour&) const = default;
};

// What the program is left of each card, in bytes.
struct Limits {
  std::optional<std::int64_t> capacity;
  std::int64_t reserve = 0;
  Neighbour neighbour;
  std::optional<std::int64_t> context;

  bool operator==(const Limits&) const = default;
};

struct Card {
  std::string name;    // as typed; empty for the default
  GpuProfile profile;  // once the name has been looked up

  bool operator==(const Card& other) const { return name == other.name; }
};

struct DeviceSpec {
  std::optional<Device> device;  // empty for `auto`
  std::optional<int> gpus;
  Card card;
  std::optional<Values> values;
  std::optional<AllocatorMode> allocator;
  Limits limits;

  bool operator==(const DeviceSpec&) const = default;
};

// Lazy state fails in its own ways, so the first step is among them, and two that follow it.
constexpr int default_steps = 3;

struct StepLimit {
  std::optional<int> count = default_steps;  // empty for `all`
  bool chosen = false;

  bool operator==(const StepLimit&) const = default;
};

enum class Isolation { fork, start, process };
constexpr auto names(Isolation) { return std::array{"fork", "start", "process"}; }

enum class Sandbox { automatic, overlay, copy };
constexpr auto names(Sandbox) { return std::array{"auto", "overlay", "copy"}; }

// What becomes of the program's calls of torch.compile.
enum class Compile { keep, eager };
constexpr auto names(Compile) { return std::array{"keep", "eager"}; }

// One of `count` shares of the plan, from 1.
struct Shard {
  static constexpr int most = 100000;

  int index = 1;
  int count = 1;

  [[nodiscard]] bool is_valid() const { return 1 <= index && index <= count && count <= most; }

  bool operator==(const Shard&) const = default;
};

// The values to try for `{name}` in the program's arguments.
struct Search {
  std::string name;
  Range values;

  bool operator==(const Search&) const = default;
};

struct Outputs {
  std::optional<std::filesystem::path> json;
  std::optional<std::filesystem::path> junit;
  std::optional<std::filesystem::path> html;

  bool operator==(const Outputs&) const = default;
};

struct ToolFile {
  std::string name;
  std::filesystem::path file;
  bool built_in = false;

  bool operator==(const ToolFile&) const = default;
};

// A saved report keeps only the members that judging and showing it need.
struct Spec {
  Program program;
  DeviceSpec device;
  Selection selection;
  StepLimit steps;
  bool dry_run = false;
  Fault fault = Fault::once;
  std::optional<bool> fault_is_auto;  // empty with no --fault
  std::optional<Hog> hog;             // if empty, the kinds take turns
  std::vector<ErrorShape> errors;     // if empty, the one that the fault has by itself
  std::vector<std::string> tool_names;
  std::optional<std::filesystem::path> check;
  bool strict = false;
  bool require_judged = false;
  std::optional<std::filesystem::path> baseline;
  std::optional<std::filesystem::path> write_baseline;
  std::optional<Compile> chosen_compile;
  std::optional<int> jobs;
  std::optional<double> timeout;
  std::optional<double> budget;
  Isolation isolation = Isolation::fork;
  Sandbox sandbox = Sandbox::automatic;
  std::vector<std::filesystem::path> writable;
  int ranks = 0;            // 0 unless the job is distributed
  std::optional<int> rank;  // the one that is failed
  std::optional<Shard> shard;
  std::optional<std::filesystem::path> resume;
  std::optional<Search> largest;
  std::optional<int> world_size;  // of the job that one process stands for
  Outputs outputs;
  std::vector<std::string> typed;  // the command line

  // What the names above stand for: see harness/cli/specs.h.
  std::string title;     // the script or `-m MODULE`, with arguments
  std::string script;    // its file name or module alone; a scenario's has its arguments
  std::string identity;  // a hash that the parts of one sweep share
  std::vector<ToolFile> tools;
  Baseline known;
  Compile compile = Compile::eager;
  bool narrowed = false;                   // an option chooses among the points
  bool is_function = false;                // of C++, whose `try` statements cannot be seen
  bool seeks_handlers = false;             // the census and the plan follow them
  bool adds_faults = false;                // each handler is tried under other faults too
  bool fault_overridden = false;           // it is not the scenario's own
  std::optional<std::string> unavailable;  // why a scenario cannot run

  [[nodiscard]] bool injects() const { return !dry_run && fault != Fault::none; }
  bool operator==(const Spec&) const = default;
};

}  // namespace oomfuzz::model
