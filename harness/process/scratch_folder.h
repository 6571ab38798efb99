// A temporary folder that goes with its owner.
#pragma once

#include <filesystem>
#include <string>

namespace oomfuzz::process {

// Also folders that allow no access. Never throws.
void remove_tree(const std::filesystem::path& folder);

class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() { remove_tree(path_); }

  // Canonical.
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  // A new folder in it.
  [[nodiscard]] std::filesystem::path make(const std::string& name) const;

 private:
  std::filesystem::path path_;
};

}  // namespace oomfuzz::process
