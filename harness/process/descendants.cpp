#include "harness/process/descendants.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>

#include "harness/process/descriptor.h"

namespace oomfuzz::process {
namespace {

// /proc/self/task/*/children would be shorter, but not every kernel has it.
std::set<pid_t> children() {
  std::set<pid_t> found;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/proc", ignored)) {
    const auto pid = static_cast<pid_t>(std::strtol(entry.path().filename().c_str(), nullptr, 10));
    std::string stat;
    if (pid <= 0 || !std::getline(std::ifstream(entry.path() / "stat"), stat, '\0')) continue;
    std::istringstream after_name(stat.substr(stat.rfind(')') + 1));
    char state = 0;
    pid_t parent = 0;
    if (after_name >> state >> parent && parent == getpid()) found.insert(pid);
  }
  return found;
}

}  // namespace

Descendants::Descendants() : spared_(children()) {
  checked(prctl(PR_SET_CHILD_SUBREAPER, 1), "adopt orphaned processes");
}

Descendants::~Descendants() {
  // Each death hands us the next generation.
  for (bool any = true; any;) {
    any = false;
    for (const pid_t pid : children()) {
      if (spared_.contains(pid) || kill(pid, SIGKILL) != 0) continue;
      waitpid(pid, nullptr, 0);
      any = true;
    }
  }
}

void die_with(pid_t parent) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(1);
}

}  // namespace oomfuzz::process
