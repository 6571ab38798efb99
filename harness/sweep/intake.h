// Takes in what one running process says: its records and the last of its output.
#pragma once

#include <poll.h>

#include <chrono>
#include <functional>

#include "harness/process/descriptor.h"
#include "harness/sweep/execution.h"

namespace oomfuzz::sweep {

using Clock = std::chrono::steady_clock;

// Takes a job's records as they come; `Execution` then keeps only its first and its last.
using RecordSink = std::function<void(records::Record&&)>;

class Intake {
 public:
  // A branch begins with all that its trunk has said.
  explicit Intake(Execution so_far = {}, RecordSink sink = {});

  // The ends that the process writes to, records first. Close them once they have been passed on.
  [[nodiscard]] std::vector<int> writers() const;
  void close_writers();

  void watch(std::vector<pollfd>& watched) const;
  // Never blocks. True if the job has got somewhere from which its time counts anew.
  bool read();

  [[nodiscard]] const Execution& so_far() const { return execution_; }
  Execution finish(const records::Exited& exited, bool timed_out) &&;

 private:
  process::Pipe records_ = process::make_pipe();
  process::Pipe output_ = process::make_pipe();
  Clock::time_point ordered_ = Clock::now();
  std::string unread_;
  Execution execution_;
  RecordSink sink_;
};

}  // namespace oomfuzz::sweep
