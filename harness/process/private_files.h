// Gives a process, and all that it starts, a view of the files in which its writes are its own.
//
// In a mount namespace of its own every mount is made read-only, so whatever is missed below cannot
// be changed either. Each large folder then gets an overlay, whose writes go to a *layer* in memory
// that ends with the namespace. Without privileges all that happens in a user namespace.
#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>

#include "harness/process/descriptor.h"
#include "harness/process/mounts.h"

namespace oomfuzz::process {

class PrivateFiles {
 public:
  // Only looks. Writes under `writable` stay real. `places` are where the program is likely to
  // write. All are canonical.
  PrivateFiles(Paths writable, Paths places);

  // In a process with one thread. It makes the folder `home`, under one that is writable; remove it
  // once the process has ended. Throws HarnessError.
  void enter(const std::filesystem::path& home);

  // In a fork of that process, while that one stands still: a second layer. False unless it is
  // whole. Descriptors of folders that are open already go past it.
  bool add_layer();
  // In the first process, once the fork has ended.
  void remove_layer();

 private:
  struct Cover {
    std::filesystem::path folder;
    dev_t device = 0;  // of its first overlay
  };

  // Whatever `mount` does, `folders` stay as they are.
  static void sparing(const Paths& folders, const std::function<void()>& mount);
  // Returns the covers that were made.
  std::vector<Cover> lay(const char* name);
  [[nodiscard]] bool overlay(const std::filesystem::path& folder,
                             const std::filesystem::path& layer) const;
  [[nodiscard]] std::filesystem::path layer_path(const char* name) const;

  Paths writable_;
  Paths places_;
  Mounts mounts_;
  std::vector<Cover> covers_;
  Descriptor home_;
  bool privileged_ = false;
};

// The memory that the layers take, for a process that has entered with this `home`.
std::int64_t private_bytes(const std::filesystem::path& home);

// The folders in OOMFUZZ_WRITABLE, between colons. With / among them, all writes are real.
constexpr const char* writable_variable = "OOMFUZZ_WRITABLE";
Paths writable_from_environment();

// Why this machine does not allow it, if so. Tries it in a child process.
std::optional<std::string> why_no_private_files();

}  // namespace oomfuzz::process
