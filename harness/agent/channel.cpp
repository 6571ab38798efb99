#include "harness/agent/channel.h"

namespace oomfuzz::agent {

void Channel::send(const records::Record& record) {
  if (getpid() != owner_) return;
  const std::string line = records::encode(record) + '\n';
  const std::lock_guard lock(mutex_);
  if (process::write_all(pipe_.get(), line)) return;
  process::write_all(STDERR_FILENO, "oomfuzz: the record pipe is closed\n");
  _exit(1);
}

}  // namespace oomfuzz::agent
