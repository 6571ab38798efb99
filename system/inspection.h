// What the kernel says of this process and of others.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <vector>

namespace oomfuzz::system {

struct Process {
  pid_t id = 0;
  pid_t parent = 0;
  pid_t group = 0;
};
std::vector<Process> all_processes();
// Its descendants, and the rest of the group that it leads, with theirs.
std::vector<pid_t> followers_of(pid_t root, const std::vector<Process>& all);

struct Thread {
  pid_t id = 0;
  std::string name;
};
std::string name_of_thread(pid_t id);
// All but the caller.
std::vector<Thread> other_threads();
// Running, ready to run or waiting for the disk.
bool is_awake(const Thread& thread);

bool has_children();

// How another process of this user was started. All is empty once it has gone.
struct Startup {
  std::filesystem::path program;
  std::filesystem::path folder;
  std::vector<std::string> words;
  std::vector<std::string> environment;
  // The rest of what a child inherits: its user, namespaces, limits and cores.
  std::string circumstances;
};
Startup startup_of(pid_t process);

}  // namespace oomfuzz::system
