#include "harness/worker/fork_server.h"

#include <poll.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <map>

#include "harness/process/descendants.h"
#include "harness/process/socket.h"

namespace oomfuzz::worker {
namespace {

using process::checked;
using process::Descriptor;

class ScratchFolder {
 public:
  ScratchFolder() : path_(std::filesystem::temp_directory_path() / "oomfuzz-XXXXXX") {
    checked(mkdtemp(path_.data()) == nullptr ? -1 : 0, "make a folder like " + path_);
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string path_;
};

class Server {
 public:
  Server(Descriptor socket, const ForkHooks& hooks) : socket_(std::move(socket)), hooks_(hooks) {
    // Blocked before any import can start a thread, which would otherwise take the signal.
    sigemptyset(&child_signal_);
    sigaddset(&child_signal_, SIGCHLD);
    sigprocmask(SIG_BLOCK, &child_signal_, nullptr);
    exits_ = Descriptor(
        checked(signalfd(-1, &child_signal_, SFD_CLOEXEC | SFD_NONBLOCK), "watch for children"));
  }

  void run() {
    for (;;) {
      std::array<pollfd, 2> watched{{{socket_.get(), POLLIN}, {exits_.get(), POLLIN}}};
      if (poll(watched.data(), watched.size(), -1) < 0) continue;
      if (watched[1].revents != 0) reap();
      if (watched[0].revents == 0) continue;
      auto packet = process::receive_packet(socket_.get());
      if (!packet) return;
      obey(*packet);
    }
  }

 private:
  void obey(process::Packet& packet) {
    const auto order = records::decode<records::Order>(packet.bytes);
    if (const auto* start = std::get_if<records::Start>(&order)) {
      packet.descriptors.resize(3);
      return launch({*start, std::move(packet.descriptors[0]), scratch_.path(),
                     std::move(packet.descriptors[2])},
                    std::move(packet.descriptors[1]));
    }
    for (const auto& [pid, id] : jobs_) {
      if (id == std::get<records::Kill>(order).id) kill(pid, SIGKILL);
    }
  }

  void launch(Assignment assignment, Descriptor output) {
    const pid_t server = getpid();
    const pid_t child = checked(hooks_.fork(), "fork a trial");
    if (child != 0) {
      jobs_[child] = assignment.start.id;
      return;
    }
    setpgid(0, 0);
    process::die_with(server);
    const rlimit no_core_dump{0, 0};
    setrlimit(RLIMIT_CORE, &no_core_dump);
    sigprocmask(SIG_UNBLOCK, &child_signal_, nullptr);
    dup2(output.get(), STDOUT_FILENO);
    dup2(output.get(), STDERR_FILENO);
    for (Descriptor* inherited : {&output, &socket_, &exits_}) *inherited = Descriptor();
    hooks_.run(std::move(assignment));
  }

  void reap() {
    for (signalfd_siginfo info; read(exits_.get(), &info, sizeof info) > 0;) {
    }
    // The group is killed before its leader is reaped, while the id cannot belong to another.
    for (siginfo_t info{};
         waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid != 0; info = {}) {
      const auto job = jobs_.extract(info.si_pid);
      if (job) kill(-info.si_pid, SIGKILL);
      int status = 0;
      rusage usage{};
      wait4(info.si_pid, &status, 0, &usage);
      if (!job) continue;
      process::send_packet(socket_.get(), records::encode<records::Reply>(records::Exited{
                                              job.mapped(), status, usage.ru_maxrss << 10}));
    }
  }

  Descriptor socket_;
  const ForkHooks& hooks_;
  sigset_t child_signal_{};
  Descriptor exits_;
  ScratchFolder scratch_;
  process::Descendants descendants_;
  std::map<pid_t, int> jobs_;
};

}  // namespace

void serve(Descriptor socket, const ForkHooks& hooks) {
  Server server(std::move(socket), hooks);
  hooks.prepare();
  server.run();
}

}  // namespace oomfuzz::worker
