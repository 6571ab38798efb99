// The open files and the shared memory of a process, as they are now. A fork shares them with that
// process, which can so undo what the fork has done to them.
#pragma once

#include <string>
#include <vector>

#include "system/open_files.h"

namespace oomfuzz::system {

class Snapshot {
 public:
  // More than this is not worth copying at each fork.
  static constexpr std::int64_t most_bytes = 64 << 20;

  // What it would copy of that file. One that is only appended to can be cut back instead.
  static std::int64_t bytes_of(const OpenFile& file);

  // The files are regular ones.
  Snapshot(const std::vector<OpenFile>& files, const std::vector<SharedMapping>& mappings);

  void restore() const;

  // In the fork, once the files' paths lead to copies: what it has open becomes those copies. No
  // other thread may run. Throws std::system_error.
  void reopen() const;

 private:
  struct File {
    OpenFile open;
    std::string path;
    off_t offset = 0;
    std::string content;
  };

  std::vector<File> files_;
  std::vector<std::pair<SharedMapping, std::string>> mappings_;
};

}  // namespace oomfuzz::system
