#include "harness/agent/outside_effects.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>

#include <atomic>
#include <cstring>
#include <string_view>

#include "harness/process/descriptor.h"

namespace oomfuzz::agent {
namespace {

using records::Obstacle;

struct Seen {
  std::atomic<bool> files;
  std::atomic<bool> programs;
};
Seen* seen = nullptr;  // in memory that forks share
bool watching = false;
const char* scratch_folder = "";

void changed(const char* name) {
  if (!watching) return;
  const std::string_view path = name;
  const bool is_device = path.starts_with("/dev/") && !path.starts_with("/dev/shm/");
  if (is_device || path.starts_with("/proc/") || path.starts_with(scratch_folder) ||
      path.find("__pycache__") != std::string_view::npos) {
    return;
  }
  seen->files = true;
}

int after_open(int fd, const char* path, int flags) {
  const bool writes = (flags & (O_WRONLY | O_RDWR | O_CREAT | O_TRUNC)) != 0;
  if (fd >= 0 && writes && (flags & O_TMPFILE) != O_TMPFILE) changed(path);
  return fd;
}

void* after_fopen(void* stream, const char* path, const char* mode) {
  if (stream != nullptr && std::strpbrk(mode, "wa+") != nullptr) changed(path);
  return stream;
}

int after_change(int result, const char* path) {
  if (result >= 0) changed(path);
  return result;
}

void before_program() {
  if (watching) seen->programs = true;
}

}  // namespace

void prepare_to_watch_effects(const std::string& scratch) {
  void* page =
      mmap(nullptr, sizeof(Seen), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  process::checked(page == MAP_FAILED ? -1 : 0, "map a shared page");
  scratch_folder = strdup(scratch.c_str());
  seen = new (page) Seen{false, false};
}

void watch_effects() { watching = true; }

std::optional<Obstacle> outside_effect() {
  if (seen->files) return Obstacle::files;
  return seen->programs ? std::optional(Obstacle::programs) : std::nullopt;
}

// Under a name of its own, since the headers declare some of these inline or variadic. The mode of
// `open` travels in a register either way.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define INTERPOSE(Result, name, parameters, body)                                             \
  [[gnu::visibility("default")]] Result watched_##name parameters asm(#name);                 \
  Result watched_##name parameters {                                                          \
    static const auto real = reinterpret_cast<Result(*) parameters>(dlsym(RTLD_NEXT, #name)); \
    return body;                                                                              \
  }
// NOLINTEND(bugprone-macro-parentheses)

using Path = const char*;
using Any = void*;

#define OPEN(name) \
  INTERPOSE(int, name, (Path p, int flags, int mode), after_open(real(p, flags, mode), p, flags))
#define OPEN_AT(name)                                         \
  INTERPOSE(int, name, (int at, Path p, int flags, int mode), \
            after_open(real(at, p, flags, mode), p, flags))
#define FOPEN(name) INTERPOSE(Any, name, (Path p, Path mode), after_fopen(real(p, mode), p, mode))
#define CHANGE(name, parameters, arguments) \
  INTERPOSE(int, name, parameters, after_change(real arguments, p))
#define RUN(Result, name, parameters, arguments) \
  INTERPOSE(Result, name, parameters, (before_program(), real arguments))

OPEN(open)
OPEN(open64)
OPEN_AT(openat)
OPEN_AT(openat64)
FOPEN(fopen)
FOPEN(fopen64)
CHANGE(creat, (Path p, int mode), (p, mode))
CHANGE(creat64, (Path p, int mode), (p, mode))
CHANGE(mkstemp, (Path p), (p))
CHANGE(mkstemp64, (Path p), (p))
CHANGE(mkdir, (Path p, int mode), (p, mode))
CHANGE(mkdirat, (int at, Path p, int mode), (at, p, mode))
CHANGE(rmdir, (Path p), (p))
CHANGE(remove, (Path p), (p))
CHANGE(unlink, (Path p), (p))
CHANGE(unlinkat, (int at, Path p, int flags), (at, p, flags))
CHANGE(truncate, (Path p, off_t size), (p, size))
CHANGE(truncate64, (Path p, off_t size), (p, size))
CHANGE(rename, (Path old, Path p), (old, p))
CHANGE(renameat, (int from, Path old, int at, Path p), (from, old, at, p))
CHANGE(link, (Path old, Path p), (old, p))
CHANGE(linkat, (int from, Path old, int at, Path p, int flags), (from, old, at, p, flags))
CHANGE(symlink, (Path old, Path p), (old, p))
CHANGE(symlinkat, (Path old, int at, Path p), (old, at, p))
RUN(int, system, (Path p), (p))
RUN(Any, popen, (Path p, Path mode), (p, mode))
RUN(int, execv, (Path p, Any a), (p, a))
RUN(int, execvp, (Path p, Any a), (p, a))
RUN(int, execve, (Path p, Any a, Any b), (p, a, b))
RUN(int, posix_spawn, (Any a, Path p, Any b, Any c, Any d, Any e), (a, p, b, c, d, e))
RUN(int, posix_spawnp, (Any a, Path p, Any b, Any c, Any d, Any e), (a, p, b, c, d, e))

}  // namespace oomfuzz::agent
