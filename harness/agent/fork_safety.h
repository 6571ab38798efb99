// Whether a fork made now would go on exactly as a run of its own would, and leave no mark on the
// forks that follow it.
#pragma once

#include <set>
#include <variant>

#include "harness/process/inspection.h"
#include "harness/process/private_files.h"
#include "harness/records/messages.h"

namespace oomfuzz::agent {

// What a safe fork has to take care of.
struct Luggage {
  std::vector<pid_t> threads;      // the main one and the autograd engine's, but not the caller
  std::vector<int> output_copies;  // every descriptor of the job's output pipe
  std::vector<int> read_files;     // whose offsets the fork shares
};

class ForkSafety {
 public:
  // Before the program's first line: what the process has now is the harness's.
  ForkSafety(const std::string& scratch, process::PrivateFiles* files);

  [[nodiscard]] std::variant<Luggage, records::Obstacle> check() const;

 private:
  process::FileId output_;
  std::set<process::FileId> own_files_;
  std::int64_t own_shared_bytes_ = 0;
  int own_shared_mappings_ = 0;
};

}  // namespace oomfuzz::agent
