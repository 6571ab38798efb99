#include "system/standstill.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <set>
#include <sstream>

#include "system/descriptor.h"
#include "system/inspection.h"
#include "system/interruption.h"
#include "system/kernel_files.h"
#include "system/newer_linux.h"

namespace oomfuzz::system {
namespace {

enum class Wait { may_end, for_a_thread, for_a_descriptor };

std::string home_of(pid_t process) { return "/proc/" + std::to_string(process); }

std::string link_to(pid_t process, int fd) {
  return home_of(process) + "/fd/" + std::to_string(fd);
}

std::string kind_of(pid_t process, int fd) {
  std::error_code gone;
  return std::filesystem::read_symlink(link_to(process, fd), gone);
}

Wait wait_in(pid_t process, pid_t thread) {
  const SystemCall call = system_call_of(thread, process);
  const auto& arguments = call.arguments;
  const auto when = [](bool has_no_limit, Wait wait) {
    return has_no_limit ? wait : Wait::may_end;
  };
  switch (call.number) {
    case SYS_futex: {
      const auto operation = static_cast<int>(arguments[1]) & FUTEX_CMD_MASK;
      return when((operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET) && arguments[3] == 0,
                  Wait::for_a_thread);
    }
    case SYS_wait4:
    case SYS_waitid:
      return Wait::for_a_thread;
    case SYS_read:  // of a file, it is only slow
      return when(!kind_of(process, static_cast<int>(arguments[0])).starts_with('/'),
                  Wait::for_a_descriptor);
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_accept4:
      return Wait::for_a_descriptor;
#ifdef SYS_poll
    case SYS_poll:
      return when(static_cast<int>(arguments[2]) < 0, Wait::for_a_descriptor);
    case SYS_epoll_wait:
#endif
    case SYS_epoll_pwait:
      return when(static_cast<int>(arguments[3]) < 0, Wait::for_a_descriptor);
    case SYS_ppoll:
      return when(arguments[2] == 0, Wait::for_a_descriptor);
    case SYS_pselect6:
      return when(arguments[4] == 0, Wait::for_a_descriptor);
    default:
      return Wait::may_end;
  }
}

// Of this process. It reads the pipes that it has made itself without blocking.
bool is_for_reading(int fd) { return (fcntl(fd, F_GETFL) & (O_ACCMODE | O_NONBLOCK)) == O_RDONLY; }

bool handles_alarms(const std::string& status) {
  const std::size_t at = status.find("SigCgt:");
  std::uint64_t caught = 0;
  if (at != std::string::npos) std::istringstream(status.substr(at + 7)) >> std::hex >> caught;
  return ((caught >> (SIGALRM - 1)) & 1) != 0;
}

class Family {
 public:
  // False if one of its threads may go on.
  bool add(pid_t process) {
    members_.insert(process);
    for (const int thread : numbers_in(home_of(process) + "/task")) {
      const std::string home = home_of(process) + "/task/" + std::to_string(thread);
      const std::string status = text_of(home + "/status");
      if (status.find("\nState:\tZ") != std::string::npos) continue;
      const Wait wait = wait_in(process, thread);
      if (wait == Wait::may_end || handles_alarms(status) ||
          status.find("\nState:\tS") == std::string::npos) {
        return false;
      }
      if (wait == Wait::for_a_descriptor) readers_.insert(process);
      switches_ += 1 + number_after(status, "\nvoluntary_ctxt_switches:").value_or(0);
    }
    return true;
  }

  // Whether a timer, or a process outside, can end a wait for a descriptor.
  [[nodiscard]] bool hears_from_outside(const std::set<pid_t>& mute) const {
    std::set<std::string> own_addresses;
    std::set<std::string> peers;
    for (const pid_t process : readers_.empty() ? readers_ : members_) {
      const Descriptor handle(static_cast<int>(syscall(newer::pidfd_open, process, 0)));
      for (const int fd : numbers_in(home_of(process) + "/fd")) {
        const std::string kind = kind_of(process, fd);
        if (kind.ends_with("timerfd]") || kind.ends_with("inotify")) return true;
        if (kind.starts_with("pipe:") && kind == kind_of(getpid(), fd) && is_for_reading(fd))
          return true;  // inherited, as from `<(command)`
        std::error_code gone;
        if (kind.starts_with('/') && std::filesystem::is_fifo(link_to(process, fd), gone))
          return true;
        if (!kind.starts_with("socket:")) continue;
        const Descriptor copy(static_cast<int>(syscall(newer::pidfd_getfd, handle.get(), fd, 0)));
        if (!copy || (readers_.contains(process) && has_time_limit(copy))) return true;
        ucred peer{};
        socklen_t size = sizeof peer;
        getsockopt(copy.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size);
        if (peer.pid > 0 && !members_.contains(peer.pid) && !mute.contains(peer.pid)) return true;
        own_addresses.insert(address_of(copy, getsockname));
        if (readers_.contains(process)) peers.insert(address_of(copy, getpeername));
      }
    }
    peers.erase("");
    return !std::includes(own_addresses.begin(), own_addresses.end(), peers.begin(), peers.end());
  }

  [[nodiscard]] std::int64_t switches() const { return switches_; }

 private:
  static bool has_time_limit(const Descriptor& socket) {
    timeval limit{};
    socklen_t size = sizeof limit;
    getsockopt(socket.get(), SOL_SOCKET, SO_RCVTIMEO, &limit, &size);
    return limit.tv_sec != 0 || limit.tv_usec != 0;
  }

  // Empty unless it is of the internet's kind.
  static std::string address_of(const Descriptor& socket, int (*ask)(int, sockaddr*, socklen_t*)) {
    sockaddr_storage address{};
    socklen_t size = sizeof address;
    const bool has_one = ask(socket.get(), reinterpret_cast<sockaddr*>(&address), &size) == 0;
    return has_one && address.ss_family != AF_UNIX
               ? std::string(reinterpret_cast<const char*>(&address), size)
               : "";
  }

  std::set<pid_t> members_;
  std::set<pid_t> readers_;
  std::int64_t switches_ = 0;
};

}  // namespace

std::optional<std::int64_t> standstill_of(pid_t root) {
  Family family;
  if (!family.add(root)) return std::nullopt;
  const std::vector<Process> all = all_processes();
  std::set<pid_t> watchers{getpid()};
  for (const Process& each : all) {
    if (each.parent == getpid()) watchers.insert(each.id);
  }
  for (const pid_t each : followers_of(root, all)) {
    if (!family.add(each)) return std::nullopt;
  }
  if (family.switches() == 0 || family.hears_from_outside(watchers)) return std::nullopt;
  return family.switches();
}

}  // namespace oomfuzz::system
