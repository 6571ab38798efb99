// The command's handle on one worker. No process that the worker started outlives it.
#pragma once

#include "harness/process/descendants.h"
#include "harness/process/descriptor.h"
#include "harness/process/scratch_folder.h"
#include "harness/records/messages.h"
#include "harness/sweep/launch.h"

namespace oomfuzz::sweep {

// Each call throws HarnessError if the worker has gone.
class Worker {
 public:
  Worker(const Launch& launch, Isolation isolation);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker();

  // Returns the job's id. The descriptors are those of `records::Start`.
  int start(const records::Job& job, const std::vector<int>& descriptors);
  void kill(int id);

  // Readable when `receive` would not block.
  [[nodiscard]] int socket() const { return socket_.get(); }
  records::Exited receive();

  // A job has begun, so the imports are over.
  void mark_serving() { serving_ = true; }

 private:
  void send(const records::Order& order, const std::vector<int>& descriptors = {});
  [[noreturn]] void fail() const;

  process::ScratchFolder scratch_;
  process::Descendants descendants_;
  process::Descriptor socket_;
  process::Descriptor log_;  // the worker's own output
  pid_t pid_ = 0;
  int next_id_ = 0;
  bool serving_ = false;
};

}  // namespace oomfuzz::sweep
