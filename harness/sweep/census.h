// Reads the run in which nothing is injected.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "harness/sweep/execution.h"

namespace oomfuzz::sweep {

struct Census {
  model::Points points;
  int steps = 0;
  std::string torch;
  std::optional<model::AllocatorMode> allocator;
  std::set<std::string> remarks;
  records::Footprint footprint;
  bool read_from_folder = false;
  bool reached_end = false;  // all its ranks did
  records::Ending ending = records::Ending::finished;
  bool ran_out = false;                // an OOM arose by itself
  std::optional<std::string> failure;  // how the program failed, as the end of a sentence
  std::optional<std::string> failed_check;
  std::optional<std::string> missing_package;  // in Python's words
  std::string output;
  double seconds = 0;
  std::int64_t peak_bytes = 0;  // of its process
};

// Record by record, since there may be millions.
class CensusReader {
 public:
  void add(records::Record&& record);
  Census finish(const Execution& execution) &&;

 private:
  Census census_;
  std::size_t awaiting_leaf_ = 0;
};

}  // namespace oomfuzz::sweep
