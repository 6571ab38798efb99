#include "system/inspection.h"

#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <map>
#include <sstream>

#include "system/descendants.h"
#include "system/kernel_files.h"

namespace oomfuzz::system {

namespace fs = std::filesystem;

std::vector<Process> all_processes() {
  std::vector<Process> found;
  for (const pid_t id : numbers_in("/proc")) {
    const std::string stat = text_of("/proc/" + std::to_string(id) + "/stat");
    std::istringstream after_name(stat.substr(stat.rfind(')') + 1));
    char state = 0;
    if (Process each{id}; after_name >> state >> each.parent >> each.group) found.push_back(each);
  }
  return found;
}

std::vector<pid_t> followers_of(pid_t root, const std::vector<Process>& all) {
  std::multimap<pid_t, pid_t> children;
  for (const Process& each : all) {
    if (each.id != root) children.emplace(each.group == root ? root : each.parent, each.id);
  }
  std::vector<pid_t> found{root};
  for (std::size_t next = 0; next < found.size(); ++next) {
    for (auto [child, end] = children.equal_range(found[next]); child != end; ++child) {
      found.push_back(child->second);
    }
  }
  return {found.begin() + 1, found.end()};
}

std::string name_of_thread(pid_t id) {
  const std::string name = text_of("/proc/self/task/" + std::to_string(id) + "/comm");
  return name.substr(0, name.find('\n'));
}

std::vector<Thread> other_threads() {
  std::vector<Thread> threads;
  for (const pid_t id : numbers_in("/proc/self/task")) {
    if (id != thread_id()) threads.push_back({id, name_of_thread(id)});
  }
  return threads;
}

bool is_awake(const Thread& thread) {
  const std::string status = text_of("/proc/self/task/" + std::to_string(thread.id) + "/status");
  return status.find("\nState:\tR") != std::string::npos ||
         status.find("\nState:\tD") != std::string::npos;
}

bool has_children() {
  siginfo_t info{};
  return waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) == 0;
}

Startup startup_of(pid_t process) {
  const fs::path home = "/proc/" + std::to_string(process);
  const auto parts_of = [&](const char* file, char separator) {
    std::istringstream text(text_of(home / file));
    std::vector<std::string> parts;
    for (std::string part; std::getline(text, part, separator);) parts.push_back(part);
    return parts;
  };
  std::error_code gone;
  Startup startup{fs::read_symlink(home / "exe", gone), fs::read_symlink(home / "cwd", gone),
                  parts_of("cmdline", '\0'), parts_of("environ", '\0'),
                  text_of(home / "limits") + text_of(home / "cgroup")};
  for (const char* kind : {"ns/mnt", "ns/net", "ns/pid", "ns/user"}) {
    startup.circumstances += fs::read_symlink(home / kind, gone);
  }
  for (const std::string& line : parts_of("status", '\n')) {
    for (const char* label :
         {"Umask", "Uid", "Gid", "Cap", "NoNewPrivs", "Seccomp", "Cpus_allowed"}) {
      if (line.starts_with(label)) startup.circumstances += line;
    }
  }
  return startup;
}

}  // namespace oomfuzz::system
