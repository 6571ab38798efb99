#include "harness/agent/outside_effects.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstring>
#include <mutex>
#include <string_view>

namespace oomfuzz::agent {
namespace {

using records::Obstacle;

struct Seen {
  std::atomic<bool> files;
  std::atomic<bool> programs;
  std::atomic<bool> layer;
};
Seen* seen = nullptr;  // in memory that forks share
process::PrivateFiles* private_files = nullptr;
const char* scratch_folder = "";
pid_t branch = 0;
std::once_flag decided;
std::atomic<bool> has_layer = false;
thread_local bool laying = false;

bool counts(const char* name) {
  if (branch == 0 || laying || has_layer || name == nullptr) return false;
  const std::string_view path = name;
  const bool is_device = path.starts_with("/dev/") && !path.starts_with("/dev/shm/");
  return !is_device && !path.starts_with("/proc/") && !path.starts_with(scratch_folder) &&
         path.find("__pycache__") == std::string_view::npos;
}

// Only the branch itself can, since its working folder must move into the layer.
void decide(bool wants_layer) {
  if (getpid() != branch) return;
  std::call_once(decided, [&] {
    if (!wants_layer || private_files == nullptr) return;
    seen->layer = laying = true;
    try {
      has_layer = private_files->add_layer();
    } catch (const std::exception&) {
      has_layer = false;
    }
    laying = false;
  });
}

}  // namespace

void prepare_to_watch_effects(const std::string& scratch, process::PrivateFiles* files) {
  void* page =
      mmap(nullptr, sizeof(Seen), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  process::checked(page == MAP_FAILED ? -1 : 0, "map a shared page");
  scratch_folder = strdup(scratch.c_str());
  private_files = files;
  seen = new (page) Seen{false, false, false};
}

void watch_effects() { branch = getpid(); }

void undo_effects() {
  if (seen->layer.exchange(false)) private_files->remove_layer();
}

void before_change(int at, const char* path) {
  if (counts(path)) decide(at == AT_FDCWD || path[0] == '/');
}

void after_change(const char* path) {
  if (counts(path)) seen->files = true;
}

void before_process() {
  if (counts("")) decide(true);
}

void before_program() {
  before_process();
  if (counts("")) seen->programs = true;
}

std::optional<Obstacle> outside_effect() {
  if (seen->files) return Obstacle::files;
  return seen->programs ? std::optional(Obstacle::programs) : std::nullopt;
}

}  // namespace oomfuzz::agent
