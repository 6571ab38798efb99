#include "harness/agent/channel.h"

#include <fcntl.h>

namespace oomfuzz::agent {

void Channel::send(const records::Record& record) {
  if (getpid() != owner_) return;
  const std::string bytes = records::encode(record);
  const std::lock_guard lock(mutex_);
  if (process::write_all(pipe_.get(), bytes)) return;
  process::write_all(STDERR_FILENO, "oomfuzz: the record pipe is closed\n");
  _exit(1);
}

void Channel::redirect(int pipe) {
  owner_ = getpid();
  dup3(pipe, pipe_.get(), O_CLOEXEC);
}

}  // namespace oomfuzz::agent
