#include "harness/cli/specs.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstring>

#include "harness/cli/gpu_names.h"
#include "harness/cli/programs.h"
#include "harness/environment/devices.h"
#include "harness/plan/identity.h"
#include "harness/run/discovery.h"
#include "model/errors.h"
#include "model/formats/option_files.h"
#include "model/options/values.h"
#include "model/text.h"
#include "system/sandbox.h"

namespace fs = std::filesystem;

namespace oomfuzz::harness {
namespace {

using model::InputError;
using Words = std::vector<std::string>;

void require_file(const char* what, const fs::path& path) {
  const bool readable = access(path.c_str(), R_OK) == 0;
  if (readable && !fs::is_directory(path)) return;
  const std::string cause = readable ? "it is a folder" : std::strerror(errno);
  throw InputError(fmt::format("cannot open the {} {}: {}.", what, path.string(), cause));
}

std::vector<model::ToolFile> tools_for(const Words& names, const Installation& installation) {
  std::vector<model::ToolFile> tools;
  const auto add = [&](const fs::path& file, bool built_in) {
    const auto same_name = std::find_if(tools.begin(), tools.end(), [&](const auto& tool) {
      return tool.name == file.stem().string();
    });
    if (same_name == tools.end()) {
      tools.push_back({file.stem(), file, built_in});
    } else if (same_name->file != file) {
      throw InputError(fmt::format("the tools {} and {} have the same name; rename one",
                                   same_name->file.string(), file.string()));
    }
  };
  const Words built_in = installation.tool_names();
  for (const std::string& name : names) {
    if (name.ends_with(".py")) {
      require_file("tool", name);
      add(fs::canonical(name), false);
      continue;
    }
    Words choices = built_in;
    choices.insert(choices.end(), {"all", "none", "FILE.py"});
    model::parse_choice("--tool", name, choices);
    for (const std::string& each : built_in) {
      if (name == each || name == "all") add(installation.tools() / (each + ".py"), true);
    }
  }
  return tools;
}

// By default the first rank, which often has work of its own, and the last.
void add_for_each_rank(std::vector<model::Spec>& specs, model::Spec spec) {
  if (spec.rank >= spec.ranks && !(spec.ranks == 0 && spec.program.scenario)) {
    throw InputError(spec.ranks == 0
                         ? "--rank needs --nproc-per-node"
                         : fmt::format("--rank: the ranks are 0 to {}", spec.ranks - 1));
  }
  if (spec.ranks == 0) spec.rank.reset();
  if (spec.ranks > 0 && !spec.rank) {
    if (spec.ranks > 1) {
      spec.rank = 0;
      add_for_each_rank(specs, spec);
    }
    spec.rank = spec.ranks - 1;
  }
  name_after(*python_target(spec), spec);
  specs.push_back(std::move(spec));
}

// Unless the user has chosen others, its points are those in a module's forward.
void prepare_for_hog(model::Spec& spec) {
  if (spec.fault != model::Fault::hog) throw InputError("--hog needs --fault hog");
  if (spec.device.allocator == model::AllocatorMode::async) {
    spec.unavailable =
        "--fault hog needs to see the allocator's blocks, which cudaMallocAsync hides.";
  }
  spec.seeks_handlers = false;
  model::Selection& selection = spec.selection;
  if (!selection.nth.empty() || !selection.sites.empty() || !selection.phases.empty()) return;
  selection.phases = {model::Phase::forward};
  if (selection.modules.empty()) selection.modules = {"*"};
}

model::Spec scenario_spec(const CommandLine& line, const std::string& name,
                          const Installation& installation) {
  const model::Scenario scenario =
      formats::read_scenario(installation.scenarios() / (name + ".json"));
  const auto after_its_options = [&](const Words& words) {
    Words all = scenario.options;
    all.insert(all.end(), words.begin(), words.end());
    return parse_command_line(all);
  };
  model::Spec spec = common_spec(after_its_options(line.spec.typed), installation);
  spec.typed = line.spec.typed;
  spec.fault_overridden = spec.fault != after_its_options({"--scenario", name}).spec.fault;
  if (scenario.library && !fs::exists(installation.libraries() / *scenario.library)) {
    spec.unavailable =
        "its CUDA extension was not built. That needs a CUDA build of PyTorch, and nvcc of the "
        "same major version on PATH when CMake first runs.";
  }
  spec.program.scenario = name;
  spec.program.words.insert(spec.program.words.begin(), installation.scenarios() / (name + ".py"));
  spec.tools =
      tools_for(line.spec.tool_names.empty() ? scenario.tools : line.spec.tool_names, installation);

  model::Selection& selection = spec.selection;
  if (selection.phases.empty() && selection.nth.empty() && selection.sites.empty()) {
    selection.phases = scenario.phases;
  }
  const bool is_limited = selection.per_phase.has_value();
  if (!is_limited) selection.per_phase = scenario.per_phase;
  // So that a whole scoreboard takes minutes.
  constexpr int for_each_of_many_tools = 4;
  if (!is_limited && spec.tools.size() > 2)
    selection.per_phase = std::min(scenario.per_phase.value_or(INT_MAX), for_each_of_many_tools);
  spec.narrowed |= selection.per_phase && !selection.all;
  return spec;
}

}  // namespace

model::Spec common_spec(const CommandLine& line, const Installation& installation) {
  model::Spec spec = line.spec;
  const model::Selection& selection = spec.selection;
  spec.narrowed = selection != model::Selection{.all = selection.all,
                                                .seed = selection.seed,
                                                .per_handler = selection.per_handler} ||
                  spec.fault == model::Fault::none ||
                  (spec.steps.count && *spec.steps.count < model::default_steps);
  spec.seeks_handlers = !spec.program.scenario;
  const bool names_points = !selection.nth.empty() || !selection.sites.empty();
  // Commands that were saved before there was a choice name points of the eager program.
  spec.compile =
      spec.chosen_compile.value_or(names_points ? model::Compile::eager : model::Compile::keep);
  // Under a lasting fault, the other ranks of a job could only wait.
  spec.adds_faults =
      spec.fault_is_auto.value_or(spec.seeks_handlers && spec.ranks == 0 && !names_points);
  const auto profiles = formats::read_gpu_profiles(installation.gpu_profiles());
  spec.device.card.profile =
      spec.device.card.name.empty() ? profiles.at(0) : find_gpu(spec.device.card.name, profiles);
  if (!spec.errors.empty() &&
      (model::is_runtime_fault(spec.fault) || spec.fault == model::Fault::none ||
       spec.fault == model::Fault::hog)) {
    const std::string conflict = "--error does not go with --fault " + name_of(spec.fault) +
                                 ", whose error is not oomfuzz's to word.";
    if (line.spec.program.scenario != "all") throw InputError(conflict);
    spec.unavailable = conflict;
  }
  if (spec.hog || spec.fault == model::Fault::hog) prepare_for_hog(spec);
  // Asking for a step is asking to get that far.
  for (const model::Range& range : selection.steps) {
    if (line.spec.steps.chosen || range.last < spec.steps.count) continue;
    spec.steps = {std::min<std::int64_t>(range.last, 1'000'000'000) + 1, true};
  }
  if (spec.check) {
    require_file("check", *spec.check);
    spec.check = fs::canonical(*spec.check);
  }
  if (auto& directory = spec.program.directory) {
    if (!fs::is_directory(*directory)) {
      throw InputError("--directory " + directory->string() + ": there is no such folder");
    }
    directory = fs::canonical(*directory);
  }
  if (spec.writable.empty()) spec.writable = system::writable_from_environment();
  for (fs::path& folder : spec.writable) {
    if (!fs::is_directory(folder) ||
        fs::canonical(folder).string().find(':') != std::string::npos) {
      throw InputError("--writable " + folder.string() +
                       ": expected a folder that exists, with no colon in its path");
    }
    folder = fs::canonical(folder);
  }
  if (spec.ranks == model::rank_for_each_gpu) spec.ranks = count_gpus(spec.device);
  if (spec.ranks > 0 && !spec.device.gpus) spec.device.gpus = spec.ranks;
  return spec;
}

void name_after(const Target& target, model::Spec& spec) {
  spec.title = target.title();
  spec.script = model::mended(target.name());
  spec.identity = identity_of(spec, target.file());
}

std::vector<model::Spec> specs_in(const model::Spec& command, const Installation& installation,
                                  Listener& listener) {
  std::vector<model::Spec> specs;
  for (model::Spec& each : discover(command, installation, listener)) {
    add_for_each_rank(specs, std::move(each));
  }
  return specs;
}

std::vector<model::Spec> specs_for(const CommandLine& line, const Installation& installation) {
  const model::Program& program = line.spec.program;
  std::vector<model::Spec> specs;
  if (!program.scenario) {
    model::Spec spec = common_spec(line, installation);
    identify(spec.program, installation);
    spec.tools = tools_for(line.spec.tool_names, installation);
    if (spec.program.is_command) return {spec};
    add_for_each_rank(specs, spec);
    return specs;
  }
  Words choices = installation.scenario_names();
  for (const std::string& name : choices) {
    if (program.scenario == name || program.scenario == "all") {
      model::Spec spec = scenario_spec(line, name, installation);
      // A scenario with ranks is on the board only if it was written for tools.
      const bool is_for_board =
          program.scenario == "all" && !spec.tools.empty() &&
          formats::read_scenario(installation.scenarios() / (name + ".json")).tools.empty();
      if (spec.ranks == line.spec.ranks || !is_for_board) add_for_each_rank(specs, std::move(spec));
    }
  }
  choices.emplace_back("all");
  model::parse_choice("--scenario", *program.scenario, choices);
  return specs;
}

}  // namespace oomfuzz::harness
