// A job's end of its record pipe. Thread-safe. A crash loses nothing that `send` was given.
#pragma once

#include <unistd.h>

#include <mutex>
#include <utility>

#include "harness/process/descriptor.h"
#include "harness/records/messages.h"

namespace oomfuzz::agent {

class Channel {
 public:
  explicit Channel(process::Descriptor pipe) : pipe_(std::move(pipe)) {}

  // Does nothing in a process that the program forked. Ends the process if nobody is listening.
  void send(const records::Record& record);

  // Keeps it until enough have come together, or until the next `send`.
  void send_later(const records::Record& record);

  // In a new branch, while no other thread runs.
  void redirect(int pipe);

 private:
  void add(const records::Record& record, std::size_t write_from);
  process::Descriptor pipe_;
  pid_t owner_ = getpid();
  std::mutex mutex_;
  std::string unsent_;
};

}  // namespace oomfuzz::agent
