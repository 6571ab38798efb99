// A way to start a program. A sweep knows its program only through this.
#pragma once

#include <memory>
#include <string>

#include "harness/environment/installation.h"
#include "model/spec.h"

namespace oomfuzz::harness {

// What a replay command has before and after its options. Both are quoted.
struct ReplayFrame {
  std::string before = "oomfuzz ";
  std::string after;
  bool needs_folder = false;  // it names something in the working folder
};

struct WorkerStart {
  const Installation& installation;
  model::Device device = model::Device::cpu;
  std::string mode;  // as in agent/hosts/worker.cpp
  int socket = -1;   // on which it is to serve jobs; none under `exec`
};

class Target {
 public:
  virtual ~Target() = default;

  // For `Spec::title` and `Spec::script`.
  [[nodiscard]] virtual std::string title() const = 0;
  [[nodiscard]] virtual std::string name() const = 0;
  // The file that holds the program, if that is known before it runs.
  [[nodiscard]] virtual std::optional<std::filesystem::path> file() const = 0;
  [[nodiscard]] virtual ReplayFrame replay_frame() const = 0;
  // Whether a trial may be forked from it half way.
  [[nodiscard]] virtual bool may_branch() const = 0;

  // Throws HarnessError if this installation cannot run it.
  virtual void check(const Installation& installation) const = 0;
  // In a new process, whose environment and folder are set. It returns only if it has failed.
  virtual void become_worker(const WorkerStart& start) const = 0;
};

bool is_notebook(const std::filesystem::path& file);

// A script, a notebook, a module, a scenario or a command, alone or as the ranks of a job.
std::unique_ptr<Target> python_target(const model::Spec& spec);

}  // namespace oomfuzz::harness
