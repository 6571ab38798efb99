#include "harness/sweep/launch.h"

#include <unistd.h>

#include <cstdio>

#include "harness/model/errors.h"
#include "harness/process/descriptor.h"
#include "harness/sweep/environment.h"
#include "harness/sweep/python.h"

namespace oomfuzz::sweep {

pid_t start_worker(const Launch& launch, const std::string& mode,
                   const std::function<void()>& prepare) {
  const Python* python = launch.program.function ? nullptr : &find_python(launch.installation);
  if (python != nullptr && !python->mismatch().empty())
    throw model::HarnessError(python->mismatch());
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
  if (python != nullptr) set_python_environment(*python);
  set_device_environment(launch.device, launch.request, launch.installation);
  if (!launch.program.directory || chdir(launch.program.directory->c_str()) == 0) {
    execv(argv[0], argv.data());
  }
  std::perror(argv[0]);
  _exit(3);
}

}  // namespace oomfuzz::sweep
