#include "harness/agent/channel.h"

#include <fcntl.h>

namespace oomfuzz::agent {

void Channel::send(const records::Record& record) {
  if (getpid() == owner_) add(record, 0);
}

void Channel::send_later(const records::Record& record) {
  constexpr std::size_t enough = 32768;
  add(record, enough);
}

void Channel::add(const records::Record& record, std::size_t write_from) {
  const std::string bytes = records::encode(record);
  const std::lock_guard lock(mutex_);
  unsent_ += bytes;
  if (unsent_.size() < write_from) return;
  if (process::write_all(pipe_.get(), unsent_)) return unsent_.clear();
  process::write_all(STDERR_FILENO, "oomfuzz: the record pipe is closed\n");
  _exit(1);
}

void Channel::redirect(int pipe) {
  owner_ = getpid();
  dup3(pipe, pipe_.get(), O_CLOEXEC);
}

}  // namespace oomfuzz::agent
