// A run of the program that fails nothing itself, and that trials branch from.
//
//   command --Stops..., GoOn--> trunk      before the program starts
//   command <--Reached-------- trunk       at a stop, and again after each branch
//   command --Branch or GoOn--> trunk      `Branch` carries the trial's record and output pipes
//   command <--Forked, Exited-- trunk      the trunk stands still between the two
//
// A branch is what the trial would have been had it run from the first line: its records are the
// trunk's so far, and then its own. `ForkSafety` says where that holds.
#pragma once

#include <atomic>
#include <chrono>
#include <set>

#include "harness/agent/channel.h"
#include "harness/agent/fork_safety.h"
#include "harness/process/socket.h"

namespace oomfuzz::agent {

class Trunk {
 public:
  Trunk(process::Descriptor socket, Channel& channel, const std::string& scratch,
        process::PrivateFiles* files);

  // Before each allocation, one thread at a time. In a new branch it returns the allocation to
  // fail, which is this one or a later one; otherwise nothing.
  std::optional<model::Target> at(const model::Target& here);

  // How long the program has stood still.
  [[nodiscard]] double paused_seconds() const { return paused_seconds_; }

 private:
  using Clock = std::chrono::steady_clock;

  std::optional<model::Target> serve(const model::Target& here);
  // True in the branch.
  bool branch(const Luggage& luggage, process::Packet& pipes);
  void send(const records::Reply& reply);
  process::Packet receive();

  process::Descriptor socket_;  // closed in a branch
  pid_t owner_ = getpid();
  Channel& channel_;
  ForkSafety safety_;
  std::set<model::Target> stops_;
  std::optional<model::Target> last_safe_;
  Clock::time_point next_check_;
  int branches_ = 0;
  bool cannot_fork_ = false;
  std::atomic<double> paused_seconds_ = 0;
};

}  // namespace oomfuzz::agent
