#include "harness/run/command_target.h"

#include <algorithm>

#include "harness/environment/python.h"
#include "harness/environment/variables.h"
#include "model/errors.h"
#include "model/text.h"
#include "system/command.h"

namespace oomfuzz::harness {
namespace {

namespace fs = std::filesystem;

class Command final : public Target {
 public:
  explicit Command(model::Spec spec) : spec_(std::move(spec)) {}

  [[nodiscard]] std::string title() const override {
    const std::string command = model::shell_quoted(program().words);
    return part() ? *part() + " in " + command : command;
  }

  [[nodiscard]] std::string name() const override {
    return part().value_or(fs::path(program().words[0]).filename());
  }

  // A script, alone or after its shell or `env` and their options. Python's files are among those
  // that the census hashes.
  [[nodiscard]] std::optional<fs::path> file() const override {
    const std::vector<std::string>& words = program().words;
    const auto only_leads_on = [](const std::string& word) {
      const fs::path name = fs::path(word).filename();
      return name == "env" || (name.string().ends_with("sh") && !name.has_extension()) ||
             word.starts_with('-') || word.find('=') != std::string::npos;
    };
    const auto word = std::find_if_not(words.begin(), words.end() - 1, only_leads_on);
    const fs::path script = program().directory.value_or("") / *word;
    std::error_code ignored;
    return fs::is_regular_file(script, ignored) && !fs::is_symlink(script, ignored)
               ? std::optional(script)
               : std::nullopt;
  }

  [[nodiscard]] ReplayFrame replay_frame() const override {
    return {.after = "-- " + model::shell_quoted(program().words), .needs_folder = true};
  }

  // Neither other ranks nor the processes that it talks to would come along.
  [[nodiscard]] bool may_branch() const override {
    return !spec_.rank && (program().test || program().approach.host == program().process);
  }

  // Each of its processes checks its own Python, but none can build a part that would last.
  void check(const Installation& installation) const override {
    const Python& python = find_python(installation);
    const auto why = python.mismatch().empty() || !python.why_no_part.empty()
                         ? why_not_usable(installation)
                         : std::nullopt;
    if (why) throw model::HarnessError(*why);
  }

  void become_worker(const WorkerStart& start) const override {
    std::vector<std::string> command = program().words;
    if (start.mode == "exec") return system::become(command);
    model::Spec spec = spec_;
    if (start.mode == "process") spec.program.approach.host.reset();
    const bool starts_once = !part() || spec.program.approach.host;
    preload_effects(start.installation);
    preload_gate(start.installation);
    set_gate_orders(spec, start.device);
    system::pass_on({start.socket});
    command.insert(command.begin(), {start.installation.libraries() / "oomfuzz-escort",
                                     starts_once ? "once" : "each"});
    system::become(command);
  }

 private:
  [[nodiscard]] const model::Program& program() const { return spec_.program; }
  [[nodiscard]] std::optional<std::string> part() const {
    return program().test ? program().test : program().process;
  }

  model::Spec spec_;
};

}  // namespace

std::unique_ptr<Target> command_target(const model::Spec& spec) {
  return std::make_unique<Command>(spec);
}

}  // namespace oomfuzz::harness
