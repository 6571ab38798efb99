#include "harness/sweep/launch.h"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <sstream>

#include "harness/process/descriptor.h"

namespace fs = std::filesystem;

namespace oomfuzz::sweep {
namespace {

enum class End { front, back };

void add_to(const char* variable, const std::string& entry, End end) {
  const char* old = std::getenv(variable);
  std::string value = entry;
  if (old != nullptr && *old != '\0')
    value = end == End::front ? entry + ":" + old : old + (":" + entry);
  setenv(variable, value.c_str(), 1);
}

void preload(const fs::path& library, End end) {
  // LD_PRELOAD splits at spaces, and LD_LIBRARY_PATH does not.
  const bool has_space = library.string().find(' ') != std::string::npos;
  if (has_space) add_to("LD_LIBRARY_PATH", library.parent_path(), End::front);
  add_to("LD_PRELOAD", has_space ? library.filename() : library, end);
}

void show_first_gpus(int count) {
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  std::istringstream entries(visible != nullptr ? visible : "");
  std::string list;
  for (int i = 0; i < count; ++i) {
    std::string entry = std::to_string(i);
    if (visible != nullptr) std::getline(entries, entry, ',');
    list += (i > 0 ? "," : "") + entry;
  }
  setenv("CUDA_VISIBLE_DEVICES", list.c_str(), 1);
}

void set_up_device(const Launch& launch) {
  if (launch.device == model::Device::cpu) {
    setenv("CUDA_VISIBLE_DEVICES", "", 1);
    return;
  }
  const fs::path libraries = launch.installation.libraries();
  preload(libraries / "liboomfuzz_shim.so", End::front);
  if (launch.device == model::Device::cuda) {
    if (launch.gpus) show_first_gpus(*launch.gpus);
    return;
  }
  // Last, since it forwards to nothing.
  preload(libraries / "vgpu/liboomfuzz_vgpu.so", End::back);
  add_to("LD_LIBRARY_PATH", libraries / "vgpu", End::front);
  setenv("OOMFUZZ_VGPU_COUNT", std::to_string(launch.gpus.value_or(1)).c_str(), 1);
}

}  // namespace

pid_t start_worker(const Launch& launch, const std::string& mode,
                   const std::function<void()>& prepare) {
  std::vector<std::string> words{launch.installation.worker(), mode, name_of(launch.device)};
  words.insert(words.end(), launch.program.words.begin(), launch.program.words.end());
  std::vector<char*> argv;
  argv.reserve(words.size() + 1);
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);

  std::fflush(nullptr);
  const pid_t child = process::checked(fork(), "start the worker");
  if (child != 0) return child;
  prepare();
  set_up_device(launch);
  if (!launch.program.directory || chdir(launch.program.directory->c_str()) == 0) {
    execv(argv[0], argv.data());
  }
  std::perror(argv[0]);
  _exit(3);
}

}  // namespace oomfuzz::sweep
