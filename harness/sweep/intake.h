// Takes in what one running process says: its records and the last of its output.
#pragma once

#include <poll.h>

#include <chrono>
#include <functional>

#include "harness/process/descriptor.h"
#include "harness/sweep/execution.h"
#include "harness/sweep/rank_reader.h"

namespace oomfuzz::sweep {

using Clock = std::chrono::steady_clock;

// Takes a job's records as they come; `Execution` then keeps only its first and its last.
using RecordSink = std::function<void(records::Record&&)>;

class Intake {
 public:
  // A branch begins with all that its trunk has said.
  explicit Intake(Execution so_far) : Intake(records::Job{}, {}) { execution_ = std::move(so_far); }
  // From the start.
  Intake(const records::Job& job, RecordSink sink);

  // The ends that the process writes to, as `records::Start` has them. Close them once they have
  // been passed on.
  [[nodiscard]] std::vector<int> writers() const;
  void close_writers();

  void watch(std::vector<pollfd>& watched) const;
  // Never blocks. True if the job has got somewhere from which its time counts anew.
  bool read();

  // A distributed job does not always end by itself.
  [[nodiscard]] bool is_over() const { return ranks_ && ranks_->is_over(); }
  [[nodiscard]] const Execution& so_far() const { return execution_; }
  Execution finish(const records::Exited& exited, bool timed_out) &&;

 private:
  struct Stream {
    process::Pipe pipe = process::make_pipe();
    std::string unread;
  };

  void keep(records::Record&& record);

  std::vector<Stream> streams_;  // the job's, then each rank's
  process::Pipe output_ = process::make_pipe();
  Clock::time_point ordered_ = Clock::now();
  std::optional<RankReader> ranks_;
  Execution execution_;
  RecordSink sink_;
};

}  // namespace oomfuzz::sweep
