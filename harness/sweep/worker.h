// The command's handle on one worker. It supervises that worker's jobs, and no process that they
// started outlives it.
#pragma once

#include <chrono>
#include <functional>
#include <map>

#include "harness/process/descendants.h"
#include "harness/process/descriptor.h"
#include "harness/sweep/execution.h"
#include "harness/sweep/launch.h"

namespace oomfuzz::sweep {

class Worker {
 public:
  using Done = std::function<void(std::size_t job, const Execution&)>;

  Worker(const Launch& launch, Isolation isolation);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker();

  // Runs the jobs, `at_once` at a time. The timeout counts from the end of a job's imports, and
  // anew from its fault. Throws HarnessError if the worker or the harness inside a job fails, or
  // on an interrupt.
  void run(const std::vector<records::Job>& jobs, int at_once, double timeout, const Done& done);
  Execution run(const records::Job& job, double timeout);

 private:
  using Clock = std::chrono::steady_clock;

  struct Running {
    std::size_t job = 0;
    process::Descriptor records;
    process::Descriptor output;
    Clock::time_point ordered;
    Clock::time_point deadline;
    std::string partial_line;
    Execution execution;
  };

  void start(std::size_t index, const records::Job& job);
  void send(const records::Order& order, const std::vector<int>& descriptors = {});
  bool wait_for_reply();
  void read_from(Running& running);
  void finish(const Done& done);
  [[noreturn]] void fail() const;

  process::Descendants descendants_;
  process::Descriptor socket_;
  process::Descriptor log_;  // the worker's own output
  pid_t pid_ = 0;
  int next_id_ = 0;
  bool serving_ = false;
  Clock::duration timeout_{};
  std::map<int, Running> running_;
};

}  // namespace oomfuzz::sweep
