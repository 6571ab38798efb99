// Gives a fork its own copies of the pipes, socket pairs, event counters and epoll sets through
// which the threads of a process talk to each other. Shared ones would not do: a reader sees the
// end of a pipe only once every process has closed the other side.
#pragma once

#include <optional>
#include <vector>

#include "system/descriptor.h"
#include "system/open_files.h"

namespace oomfuzz::system {

// As `dup2`, but `place` keeps its own word on whether it is closed on exec.
void put_in_place(int fd, int place);

// Those that come from one `open`, and so share an offset, are together.
std::vector<std::vector<OpenFile>> by_description(const std::vector<OpenFile>& files);

class Renewal {
 public:
  // None of `files` is a regular file or a device.
  explicit Renewal(const std::vector<OpenFile>& files);

  // To something outside the process. There can be no copy of those.
  [[nodiscard]] const std::vector<OpenFile>& connections() const { return connections_; }
  // The first of any other kind that cannot be copied.
  [[nodiscard]] const std::optional<OpenFile>& stubborn() const { return stubborn_; }

  // In the fork, while no other thread runs. Throws std::system_error.
  void renew() const;

 private:
  using Ends = std::vector<OpenFile>;

  void add_sockets(const std::vector<Ends>& sockets);

  std::vector<Ends> pipes_;
  std::vector<std::pair<Ends, Ends>> socket_pairs_;
  std::vector<Ends> counters_;
  std::vector<Ends> epolls_;
  std::vector<OpenFile> connections_;
  std::optional<OpenFile> stubborn_;
};

// Takes the place of a connection in a fork, and shows afterwards whether that has used it. It has
// a byte to read and then its end, so a pool of idle connections drops it as closed by its server.
class Decoy {
 public:
  Decoy();

  void replace(int fd) const;
  [[nodiscard]] bool was_used() const;
  [[nodiscard]] bool owns(int fd) const { return fd == near_.get() || fd == far_.get(); }

 private:
  Descriptor near_;
  Descriptor far_;
};

}  // namespace oomfuzz::system
