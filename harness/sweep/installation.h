// Where the rest of oomfuzz is. Everything is found relative to the running command, so it works
// from any folder with nothing activated.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace oomfuzz::sweep {

class Installation {
 public:
  Installation();

  [[nodiscard]] const std::filesystem::path& command() const { return command_; }
  [[nodiscard]] std::filesystem::path libraries() const { return prefix_ / "lib/oomfuzz"; }
  [[nodiscard]] std::filesystem::path worker() const { return libraries() / "oomfuzz-worker"; }
  [[nodiscard]] std::filesystem::path scenarios() const { return shared("scenarios"); }
  [[nodiscard]] std::filesystem::path tools() const { return shared("tools"); }
  [[nodiscard]] std::filesystem::path gpu_profiles() const { return shared("profiles.json"); }

  // Whether it was built against a CUDA build of PyTorch.
  [[nodiscard]] bool has_cuda() const;

  // Sorted.
  [[nodiscard]] std::vector<std::string> scenario_names() const;
  [[nodiscard]] std::vector<std::string> tool_names() const;

 private:
  [[nodiscard]] std::filesystem::path shared(const char* name) const;

  std::filesystem::path command_;
  std::filesystem::path prefix_;
};

}  // namespace oomfuzz::sweep
