// The ways in which a program opens a file, or makes one with a name of chance.
#include <sys/socket.h>
#include <sys/un.h>

#include <cstddef>
#include <cstdio>
#include <cstring>

#include "copies/preload.h"

namespace oomfuzz::copies {
namespace {

auto opening(int at, Path name, int flags, const auto& call) -> decltype(call(name)) {
  const Layers* stack = layers_for(name);
  std::string file;
  if (const long error = stack != nullptr ? prepare_to_open(*stack, at, name, flags, file) : 0)
    return failure<decltype(call(name))>(error);
  return call(file.empty() ? name : file.c_str());
}

int flags_of(Path mode) {
  const int access = std::strchr(mode, '+') != nullptr ? O_RDWR : mode[0] == 'r' ? 0 : O_WRONLY;
  return access | (mode[0] != 'r' ? O_CREAT : 0) | (mode[0] == 'w' ? O_TRUNC : 0) |
         (std::strchr(mode, 'x') != nullptr ? O_EXCL : 0);
}

// The C library chooses a name that is free in the top layer. Six letters of chance make it as good
// as sure that no lower one has it.
int with_pattern(char* pattern, const auto& call) {
  if (layers() == nullptr) return call(pattern);
  std::string file;
  if (const long error = prepare_to_make(*layers(), layers()->find(AT_FDCWD, pattern, false), file))
    return failure<int>(error);
  const int result = call(file.data());
  const std::string_view name = std::string_view(file).substr(file.rfind('/') + 1);
  name.copy(pattern + std::strlen(pattern) - name.size(), name.size());
  return result;
}

std::string shared_memory(Path name) { return std::string("/dev/shm/") + name; }

std::FILE* nameless_file() {
  const int fd = open(P_tmpdir, O_TMPFILE | O_RDWR, S_IRUSR | S_IWUSR);
  return fd >= 0 ? fdopen(fd, "w+b") : nullptr;
}

// With no path, the C library would open the descriptor's real file in the new mode.
Any reopening(Path given, Path mode, std::FILE* old, const auto& call) {
  if (given != nullptr || layers() == nullptr)
    return opening(AT_FDCWD, given, flags_of(mode), call);
  const std::string link = "/proc/self/fd/" + std::to_string(fileno(old));
  return opening(AT_FDCWD, link.c_str(), flags_of(mode),
                 [&](Path file) { return call(file == link ? nullptr : file); });
}

// The descriptor stays open, since a server may tell its clients this address.
std::string shortened(const std::string& file) {
  const std::size_t name = file.rfind('/');
  const long folder =
      system::direct(SYS_openat, AT_FDCWD, file.substr(0, name), O_PATH | O_CLOEXEC);
  return "/proc/" + std::to_string(system::direct(SYS_getpid)) + "/fd/" + std::to_string(folder) +
         file.substr(name);
}

int with_address(const sockaddr* address, socklen_t size, int flags, const auto& call) {
  constexpr socklen_t start = offsetof(sockaddr_un, sun_path);
  const auto* local = reinterpret_cast<const sockaddr_un*>(address);
  if (size <= start || address == nullptr || address->sa_family != AF_UNIX ||
      local->sun_path[0] == '\0')
    return call(address, size);
  const std::string name(local->sun_path, strnlen(local->sun_path, size - start));
  const int result = opening(AT_FDCWD, name.c_str(), flags, [&](Path file) {
    sockaddr_un other{AF_UNIX};
    if (file == name.c_str()) return call(address, size);
    const std::string path = std::strlen(file) < sizeof other.sun_path ? file : shortened(file);
    if (path.size() >= sizeof other.sun_path) return failure<int>(-ENAMETOOLONG);
    path.copy(other.sun_path, path.size());
    return call(reinterpret_cast<sockaddr*>(&other), sizeof other);
  });
  return result != 0 && errno == EEXIST ? failure<int>(-EADDRINUSE) : result;
}

}  // namespace

// The mode of `open` travels in a register, whether the function is variadic or not.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define OPEN(Result, name, at, flags, parameters, arguments) \
  INTERPOSE(Result, name, parameters, opening(at, p, flags, [&](Path p) { return real arguments; }))
#define BOTH(MACRO, Result, name, ...) \
  MACRO(Result, name, __VA_ARGS__) MACRO(Result, name##64, __VA_ARGS__)
#define PATTERN(Result, name, parameters, arguments) \
  INTERPOSE(Result, name, parameters, with_pattern(p, [&](char* p) { return real arguments; }))
#define ADDRESS(name, flags)                                              \
  INTERPOSE(int, name, (int fd, const sockaddr* given, socklen_t length), \
            with_address(given, length, flags,                            \
                         [&](const sockaddr* to, socklen_t size) { return real(fd, to, size); }))
// NOLINTEND(bugprone-macro-parentheses)

BOTH(OPEN, int, open, AT_FDCWD, flags, (Path p, int flags, int mode), (p, flags, mode))
BOTH(OPEN, int, openat, at, flags, (int at, Path p, int flags, int mode), (at, p, flags, mode))
BOTH(OPEN, int, creat, AT_FDCWD, flags_of("w"), (Path p, int mode), (p, mode))
BOTH(OPEN, Any, fopen, AT_FDCWD, flags_of(mode), (Path p, Path mode), (p, mode))
BOTH(INTERPOSE, Any, freopen, (Path given, Path mode, std::FILE* old),
     reopening(given, mode, old, [&](Path p) { return real(p, mode, old); }))
OPEN(int, __open_2, AT_FDCWD, flags, (Path p, int flags), (p, flags))
OPEN(int, __open64_2, AT_FDCWD, flags, (Path p, int flags), (p, flags))
OPEN(int, __openat_2, at, flags, (int at, Path p, int flags), (at, p, flags))
OPEN(int, __openat64_2, at, flags, (int at, Path p, int flags), (at, p, flags))
BOTH(PATTERN, int, mkstemp, (char* p), (p))
BOTH(PATTERN, int, mkostemp, (char* p, int flags), (p, flags))
BOTH(PATTERN, int, mkstemps, (char* p, int suffix), (p, suffix))
BOTH(PATTERN, int, mkostemps, (char* p, int suffix, int flags), (p, suffix, flags))
BOTH(INTERPOSE, Any, tmpfile, (), layers() != nullptr ? nameless_file() : real())
INTERPOSE(int, shm_open, (Path p, int flags, int mode),
          layers() != nullptr ? open(shared_memory(p).c_str(), flags | O_CLOEXEC, mode)
                              : real(p, flags, mode))
ADDRESS(bind, O_CREAT | O_EXCL)
ADDRESS(connect, O_RDONLY)

}  // namespace oomfuzz::copies
