#include "harness/agent/trunk.h"

#include <fcntl.h>
#include <sys/wait.h>

#include <csignal>

#include "harness/agent/outside_effects.h"
#include "harness/process/descendants.h"
#include "harness/process/fork_threads.h"
#include "harness/process/huge_pages.h"

namespace oomfuzz::agent {
namespace {

using namespace std::chrono_literals;

// Between stops. A check takes a fiftieth of this, and a trial replays at most this much more.
constexpr auto between_checks = 2ms;
// Huge pages pay for themselves in about this many branches.
constexpr std::size_t many_branches = 32;
// New memory comes in small pages.
constexpr int branches_between_huge_pages = 256;

// The group is killed before its leader is reaped, while the id cannot belong to another.
int wait_for(pid_t child) {
  siginfo_t info{};
  while (waitid(P_PID, child, &info, WEXITED | WNOWAIT | __WALL) != 0 && errno == EINTR) {
  }
  kill(-child, SIGKILL);
  int status = 0;
  waitpid(child, &status, __WALL);
  return status;
}

}  // namespace

Trunk::Trunk(process::Descriptor socket, Channel& channel, const std::string& scratch,
             process::PrivateFiles* files)
    : socket_(std::move(socket)), channel_(channel), safety_(scratch, files) {
  for (;;) {
    const auto order = records::decode<records::Order>(receive().bytes);
    const auto* stops = std::get_if<records::Stops>(&order);
    if (stops == nullptr) return;
    stops_.insert(stops->points.begin(), stops->points.end());
  }
}

std::optional<model::Target> Trunk::at(const model::Target& here) {
  if (!socket_) return std::nullopt;
  const auto now = Clock::now();
  if (stops_.contains(here) && getpid() == owner_) {
    auto target = serve(here);
    paused_seconds_ += std::chrono::duration<double>(Clock::now() - now).count();
    return target;
  }
  if (now >= next_check_) {
    if (std::holds_alternative<Luggage>(safety_.check())) last_safe_ = here;
    next_check_ = now + between_checks;
  }
  return std::nullopt;
}

std::optional<model::Target> Trunk::serve(const model::Target& here) {
  for (;;) {
    auto safety = safety_.check();
    if (cannot_fork_) safety = records::Obstacle::no_fork;
    const auto* luggage = std::get_if<Luggage>(&safety);
    if (luggage != nullptr) last_safe_ = here;
    records::Reached reached{here, std::nullopt, last_safe_};
    if (luggage == nullptr) reached.obstacle = std::get<records::Obstacle>(safety);
    send(reached);
    process::Packet packet = receive();
    const auto order = records::decode<records::Order>(packet.bytes);
    const auto* wanted = std::get_if<records::Branch>(&order);
    if (wanted == nullptr || luggage == nullptr) return std::nullopt;
    if (branch(*luggage, packet)) return wanted->target;
  }
}

bool Trunk::branch(const Luggage& luggage, process::Packet& pipes) {
  const int records = pipes.descriptors.at(0).get();
  const int output = pipes.descriptors.at(1).get();
  std::vector<off_t> offsets;
  offsets.reserve(luggage.read_files.size());
  for (const int fd : luggage.read_files) offsets.push_back(lseek(fd, 0, SEEK_CUR));

  if (stops_.size() >= many_branches && branches_++ % branches_between_huge_pages == 0) {
    process::use_huge_pages();
  }

  const auto child = process::fork_with_threads(luggage.threads, [&] {
    setpgid(0, 0);
    process::die_with(owner_);
    watch_effects();
    socket_ = process::Descriptor();
    channel_.redirect(records);
    for (const int fd : luggage.output_copies) {
      dup3(output, fd, fcntl(fd, F_GETFD) == FD_CLOEXEC ? O_CLOEXEC : 0);
    }
  });
  pipes.descriptors.clear();
  if (!child) cannot_fork_ = true;
  if (child.value_or(0) == 0) return child.has_value();

  send(records::Forked{*child});
  const int status = wait_for(*child);
  undo_effects();
  for (std::size_t i = 0; i < offsets.size(); ++i) {
    lseek(luggage.read_files[i], offsets[i], SEEK_SET);
  }
  send(records::Exited{.wait_status = status});
  return false;
}

// With nobody to branch for, there is nothing left to do.
void Trunk::send(const records::Reply& reply) {
  if (!process::send_packet(socket_.get(), records::encode(reply))) _exit(0);
}

process::Packet Trunk::receive() {
  auto packet = process::receive_packet(socket_.get());
  if (!packet) _exit(0);
  return std::move(*packet);
}

}  // namespace oomfuzz::agent
