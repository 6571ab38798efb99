// The files that this process has open, or has mapped.
#pragma once

#include <sys/stat.h>
#include <sys/types.h>

#include <compare>
#include <span>
#include <string>
#include <vector>

namespace oomfuzz::system {

struct FileId {
  dev_t device = 0;
  ino_t inode = 0;

  auto operator<=>(const FileId&) const = default;
};
FileId id_of(int fd);

struct OpenFile {
  int fd = -1;
  FileId id;
  mode_t type = 0;  // as S_IFREG
  bool writable = false;
  bool has_name = false;  // it has not been removed
  off_t size = 0;

  // A path, or a kind such as "pipe:[12]".
  [[nodiscard]] std::string target() const;
  // Whether a lock that excludes all others is held through it.
  [[nodiscard]] bool is_locked() const;
  // Opens that very file anew, whatever has become of its name.
  [[nodiscard]] std::string link() const { return "/proc/self/fd/" + std::to_string(fd); }
};
std::vector<OpenFile> open_files();

// Memory that this process can write, and that a fork would share with it.
struct SharedMapping {
  std::span<char> bytes;
  off_t offset = 0;
  std::string file;          // empty if it has none, or that has been removed
  bool is_system_v = false;  // any process can attach that
};
std::vector<SharedMapping> shared_mappings();

}  // namespace oomfuzz::system
