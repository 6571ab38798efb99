// Forks one child for each job that the command orders, and reports how each ended.
//
// A child leads its own process group, which is killed when it ends. When the command closes the
// socket, or dies, the server kills every descendant and returns.
#pragma once

#include <functional>
#include <string>

#include "harness/process/descriptor.h"
#include "harness/records/messages.h"

namespace oomfuzz::worker {

struct Assignment {
  records::Start start;
  process::Descriptor records;
  std::string scratch;               // a folder that is removed when the server ends
  process::Descriptor trunk_socket;  // if the job is one
};

struct ForkHooks {
  std::function<void()> prepare;  // once, before the first job
  std::function<pid_t()> fork;
  // In the child, whose standard output and error are the job's output pipe. Does not return.
  std::function<void(Assignment)> run;
};

void serve(process::Descriptor socket, const ForkHooks& hooks);

}  // namespace oomfuzz::worker
