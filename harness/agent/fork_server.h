// Forks one child for each job that the command orders, and reports how each ended.
//
// A child has private files, and leads its own process group, which is killed when it ends. When
// the command closes the socket, or dies, the server kills every descendant and returns.
#pragma once

#include <functional>
#include <string>

#include "harness/process/private_files.h"
#include "harness/records/messages.h"

namespace oomfuzz::agent {

struct Assignment {
  records::Start start;
  process::Descriptor records;
  std::string scratch;                      // a folder that is removed when the server ends
  process::PrivateFiles* files = nullptr;   // null if its writes are real
  std::vector<process::Descriptor> others;  // a trunk's socket, or the ranks' record pipes

  // Of its private files.
  [[nodiscard]] std::filesystem::path home() const {
    return scratch + "/" + std::to_string(start.id);
  }
};

struct ForkHooks {
  std::function<void()> prepare;  // once, before the first job
  std::function<pid_t()> fork;
  // In the child, whose standard output and error are the job's output pipe. Does not return.
  std::function<void(Assignment)> run;
};

// `program` is its command line, which hints at where it writes.
void serve(process::Descriptor socket, const std::vector<std::string>& program,
           const ForkHooks& hooks);

}  // namespace oomfuzz::agent
