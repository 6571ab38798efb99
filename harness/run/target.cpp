#include "harness/run/target.h"

#include <unistd.h>

#include <algorithm>

#include "harness/environment/variables.h"
#include "harness/run/command_target.h"
#include "model/errors.h"
#include "model/text.h"
#include "system/command.h"

namespace oomfuzz::harness {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

constexpr const char* notebook_runner = "oomfuzz_agent.program._notebook";

class PythonProgram : public Target {
 public:
  explicit PythonProgram(model::Program program) : program_(std::move(program)) {}

  [[nodiscard]] std::string title() const override { return model::shell_quoted(from_anywhere()); }
  [[nodiscard]] bool may_branch() const override { return true; }

  [[nodiscard]] ReplayFrame replay_frame() const override {
    const auto names_a_file = [&](const std::string& word) {
      return is_here(word.substr(word.find('=') + 1));
    };
    return {.after = title(),
            .needs_folder = std::any_of(words().begin() + 1, words().end(), names_a_file)};
  }

  void check(const Installation& installation) const override {
    if (const auto why = why_not_usable(installation)) throw model::HarnessError(*why);
  }

  void become_worker(const WorkerStart& start) const override {
    setenv("OOMFUZZ_PYTHON", find_python(start.installation).program.c_str(), 1);
    if (start.socket >= 0) system::pass_on({start.socket});
    Words command{start.installation.worker(), start.mode, name_of(start.device)};
    if (is_notebook(words()[0])) command.insert(command.end(), {"-m", notebook_runner});
    command.insert(command.end(), words().begin(), words().end());
    system::become(command);
  }

 protected:
  [[nodiscard]] const Words& words() const { return program_.words; }
  [[nodiscard]] fs::path folder() const { return program_.directory.value_or(fs::current_path()); }
  [[nodiscard]] virtual Words from_anywhere() const { return words(); }

  [[nodiscard]] bool is_here(const fs::path& path) const {
    std::error_code ignored;
    return !path.empty() && path.is_relative() && fs::exists(folder() / path, ignored);
  }

  model::Program program_;
};

class Script : public PythonProgram {
 public:
  using PythonProgram::PythonProgram;

  [[nodiscard]] std::string name() const override { return fs::path(words()[0]).filename(); }
  [[nodiscard]] std::optional<fs::path> file() const override { return folder() / words()[0]; }

 protected:
  [[nodiscard]] Words from_anywhere() const override {
    Words all = words();
    // The file's own name is kept, in case it is a link.
    const fs::path script = folder() / all[0];
    all[0] = fs::weakly_canonical(script.parent_path()) / script.filename();
    return all;
  }
};

class Module : public PythonProgram {
 public:
  using PythonProgram::PythonProgram;

  [[nodiscard]] std::string name() const override { return words()[1]; }
  [[nodiscard]] std::optional<fs::path> file() const override { return std::nullopt; }

  [[nodiscard]] ReplayFrame replay_frame() const override {
    ReplayFrame frame = PythonProgram::replay_frame();
    const std::string package = name().substr(0, name().find('.'));
    frame.needs_folder |= is_here(package) || is_here(package + ".py");
    return frame;
  }
};

class Scenario : public Script {
 public:
  using Script::Script;

  // Arguments make another program of it, with other findings.
  [[nodiscard]] std::string name() const override {
    std::string name = Script::name();
    for (std::size_t i = 1; i < words().size(); ++i) name += ' ' + words()[i];
    return name;
  }

  [[nodiscard]] ReplayFrame replay_frame() const override {
    Words rest = words();
    rest[0] = "--";
    if (rest.size() == 1) rest.clear();
    rest.insert(rest.begin(), {"--scenario", program_.scenario.value_or("")});
    return {.after = model::shell_quoted(rest),
            .needs_folder = Script::replay_frame().needs_folder};
  }
};

// Each rank is one such program.
template <typename Each>
class Ranks final : public Each {
 public:
  using Each::Each;

  // The other ranks would not come along.
  [[nodiscard]] bool may_branch() const override { return false; }

  void become_worker(const WorkerStart& start) const override {
    setenv("OOMFUZZ_DISTRIBUTED", "1", 1);
    Each::become_worker(start);
  }
};

template <typename Each>
std::unique_ptr<Target> alone_or_as_ranks(const model::Spec& spec) {
  if (spec.rank) return std::make_unique<Ranks<Each>>(spec.program);
  return std::make_unique<Each>(spec.program);
}

}  // namespace

bool is_notebook(const fs::path& file) { return file.extension() == ".ipynb"; }

std::unique_ptr<Target> python_target(const model::Spec& spec) {
  if (spec.program.is_command) return command_target(spec);
  if (spec.program.scenario) return alone_or_as_ranks<Scenario>(spec);
  if (spec.program.words.at(0) == "-m") return alone_or_as_ranks<Module>(spec);
  return alone_or_as_ranks<Script>(spec);
}

}  // namespace oomfuzz::harness
