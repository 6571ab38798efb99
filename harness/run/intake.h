// Takes in what one running process says: its events and the last of its output.
#pragma once

#include <poll.h>

#include <chrono>
#include <functional>

#include "harness/collect/rank_reader.h"
#include "harness/collect/transcript.h"
#include "system/descriptor.h"

namespace oomfuzz::harness {

using Clock = std::chrono::steady_clock;

// Takes a job's events as they come; `Transcript` then keeps only how it began and ended.
using EventSink = std::function<void(formats::Event&&)>;

// Is given each event. True at the one after which the job has been seen enough of.
using Enough = std::function<bool(const formats::Event&)>;

class Intake {
 public:
  // A branch begins with all that its trunk has said.
  explicit Intake(Transcript so_far) : Intake(formats::Job{}, {}) {
    transcript_ = std::move(so_far);
  }
  // From the start.
  Intake(const formats::Job& job, EventSink sink);

  // The ends that the process writes to, as `formats::Start` has them. Close them once they have
  // been passed on.
  [[nodiscard]] std::vector<int> writers() const;
  void close_writers();

  void watch(std::vector<pollfd>& watched) const;
  // Never blocks. True if the job has got somewhere from which its time counts anew.
  bool read();

  // Whether its threads have been blocked for good, and have had the time to say where. `pid` is
  // the process that is asked to.
  bool hangs(pid_t root, pid_t pid);
  // The transcript ends there, as if the job had stopped.
  void end_at(Enough enough) { enough_ = std::move(enough); }
  // It is to be killed: a distributed job does not always end by itself.
  [[nodiscard]] bool is_over() const { return has_enough_ || (ranks_ && ranks_->is_over()); }
  [[nodiscard]] const Transcript& so_far() const { return transcript_; }
  Transcript finish(const formats::Exited& exited, bool timed_out) &&;

 private:
  struct Stream {
    system::Pipe pipe = system::make_pipe();
    std::string unread;
  };

  void keep(formats::Event&& event);

  std::vector<Stream> streams_;  // the job's, then each rank's
  system::Pipe output_ = system::make_pipe();
  Clock::time_point ordered_ = Clock::now();
  Clock::time_point looked_ = ordered_;  // for a standstill
  std::optional<std::int64_t> standstill_;
  std::optional<RankReader> ranks_;
  Transcript transcript_;
  EventSink sink_;
  Enough enough_;
  bool has_enough_ = false;
};

}  // namespace oomfuzz::harness
