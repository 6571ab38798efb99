#include "system/open_files.h"

#include <fcntl.h>

#include <cstdint>
#include <filesystem>
#include <sstream>

#include "system/kernel_files.h"

namespace oomfuzz::system {

namespace fs = std::filesystem;

FileId id_of(int fd) {
  struct stat status {};
  fstat(fd, &status);
  return {status.st_dev, status.st_ino};
}

std::vector<OpenFile> open_files() {
  std::vector<OpenFile> files;
  for (const int fd : numbers_in("/proc/self/fd")) {
    struct stat status {};
    if (fstat(fd, &status) != 0) continue;  // the listing's own
    files.push_back({fd,
                     {status.st_dev, status.st_ino},
                     status.st_mode & S_IFMT,
                     (fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY,
                     status.st_nlink > 0,
                     status.st_size});
    // Under a CopySandbox, a file that has been removed may only be hidden.
    OpenFile& file = files.back();
    file.has_name &= !S_ISREG(file.type) || !file.target().ends_with(" (deleted)");
  }
  return files;
}

std::string OpenFile::target() const {
  std::error_code gone;
  return fs::read_symlink(link(), gone);
}

bool OpenFile::is_locked() const {
  return text_of("/proc/self/fdinfo/" + std::to_string(fd)).find(" WRITE ") != std::string::npos;
}

std::vector<SharedMapping> shared_mappings() {
  const std::string maps = text_of("/proc/self/maps");
  std::vector<SharedMapping> found;
  for (std::size_t at = 0; (at = maps.find(" rw-s ", at + 1)) != std::string::npos;) {
    const std::size_t line = maps.rfind('\n', at) + 1;
    std::istringstream fields(maps.substr(line, maps.find('\n', at) - line));
    std::uintptr_t start = 0;
    std::uintptr_t end = 0;
    char dash = 0;
    std::string skipped;
    SharedMapping& mapping = found.emplace_back();
    fields >> std::hex >> start >> dash >> end >> skipped >> mapping.offset >> skipped >> skipped;
    std::getline(fields >> std::ws, mapping.file);
    mapping.is_system_v = mapping.file.starts_with("/SYSV");
    if (!mapping.file.starts_with('/') || mapping.file.ends_with(" (deleted)"))
      mapping.file.clear();
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    mapping.bytes = {reinterpret_cast<char*>(start), end - start};
  }
  return found;
}

}  // namespace oomfuzz::system
