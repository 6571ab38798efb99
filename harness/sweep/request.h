// What the user asked for, for one program, with every name already resolved.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "harness/model/gpu_profile.h"
#include "harness/model/run.h"

namespace oomfuzz::sweep {

struct Range {
  std::int64_t first = 0;
  std::int64_t last = 0;

  [[nodiscard]] bool contains(std::int64_t value) const { return first <= value && value <= last; }
  bool operator==(const Range&) const = default;
};

// A point must pass every selector that is set; a list passes any of its entries.
struct Selection {
  std::vector<Range> nth;
  std::vector<std::string> sites;
  std::vector<Range> occurrences;
  std::vector<model::Phase> phases;
  std::vector<model::Activity> activities;
  std::vector<model::Thread> threads;
  std::vector<std::string> modules;  // globs
  std::vector<std::string> ops;
  std::vector<Range> steps;
  std::vector<Range> micro_batches;
  std::int64_t min_bytes = 0;
  bool all = false;
  std::optional<std::int64_t> sample;
  std::uint64_t seed = 0;
  std::optional<int> per_phase;  // a scenario's limit on the points that are chosen by default

  bool operator==(const Selection&) const = default;
};

// A program that is a function of this very process, as from a C++ test.
struct Function {
  // In a fork, in place of the worker: serves jobs on the socket, and does not return.
  std::function<void(int socket, model::Device)> serve;
  // What a replay has before and after its options.
  std::string head;
  std::string tail;
};

struct Program {
  std::vector<std::string> words;  // as after `python`
  std::optional<std::string> scenario;
  std::optional<std::filesystem::path> directory;  // to run in, if not the present one
  std::optional<Function> function;
};

struct DeviceRequest {
  std::optional<model::Device> device;  // empty for `auto`
  std::optional<int> gpus;
  std::optional<std::string> gpu;  // as typed
  model::GpuProfile profile;       // that one, or the default
  std::optional<model::Values> values;
  std::optional<model::AllocatorMode> allocator;
  model::Limits limits;
};

struct ToolFile {
  std::string name;
  std::filesystem::path file;
  bool built_in = false;
};

enum class Isolation { fork, process };
constexpr auto names(Isolation) { return std::array{"fork", "process"}; }

// Lazy state fails in its own ways, so the first step is among them, and two that follow it.
constexpr int default_steps = 3;

struct Request {
  Program program;
  DeviceRequest device;
  Selection selection;
  bool narrowed = false;                     // by the user, not by the scenario
  std::optional<int> steps = default_steps;  // empty for `all`
  bool steps_chosen = false;
  bool dry_run = false;
  model::Fault fault = model::Fault::once;
  bool fault_overridden = false;           // it is not the scenario's own
  std::vector<model::ErrorShape> errors;   // if empty, the one that the fault has by itself
  std::optional<std::string> unavailable;  // why a scenario cannot run
  std::vector<ToolFile> tools;
  std::optional<std::filesystem::path> check;
  bool strict = false;
  std::optional<int> jobs;
  std::optional<double> timeout;
  Isolation isolation = Isolation::fork;
  int ranks = 0;  // 0 unless the job is distributed
  std::optional<int> rank;
  std::optional<model::Shard> shard;
  std::vector<std::filesystem::path> writable;  // canonical
  std::vector<std::string> typed;
};

}  // namespace oomfuzz::sweep
