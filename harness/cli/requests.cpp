#include "harness/cli/requests.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstring>

#include "harness/cli/gpu_names.h"
#include "harness/cli/suggestion.h"
#include "harness/cli/values.h"
#include "harness/model/errors.h"
#include "harness/process/private_files.h"
#include "harness/records/option_files.h"

namespace fs = std::filesystem;

namespace oomfuzz::cli {
namespace {

using model::InputError;
using sweep::Installation;
using Words = std::vector<std::string>;

void require_file(const char* what, const fs::path& path) {
  const bool readable = access(path.c_str(), R_OK) == 0;
  if (readable && !fs::is_directory(path)) return;
  const std::string cause = readable ? "it is a folder" : std::strerror(errno);
  const bool is_word = !path.has_extension() && !path.has_parent_path();
  throw InputError(
      fmt::format("cannot open the {} {}: {}.{}", what, path.string(), cause,
                  is_word ? suggestion(path, {"exec", "report", "merge", "list", "doctor"}) : ""));
}

std::vector<sweep::ToolFile> tools_for(const Words& names, const Installation& installation) {
  std::vector<sweep::ToolFile> tools;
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
    parse_choice("--tool", name, choices);
    for (const std::string& each : built_in) {
      if (name == each || name == "all") add(installation.tools() / (each + ".py"), true);
    }
  }
  return tools;
}

// By default the first rank, which often has work of its own, and the last.
void add_for_each_rank(std::vector<sweep::Request>& requests, sweep::Request request) {
  if (request.rank >= request.ranks && !(request.ranks == 0 && request.program.scenario)) {
    throw InputError(request.ranks == 0
                         ? "--rank needs --nproc-per-node"
                         : fmt::format("--rank: the ranks are 0 to {}", request.ranks - 1));
  }
  if (request.ranks == 0) request.rank.reset();
  if (request.ranks > 0 && !request.rank) {
    if (request.ranks > 1) requests.emplace_back(request).rank = 0;
    request.rank = request.ranks - 1;
  }
  requests.push_back(std::move(request));
}

sweep::Request scenario_request(const CommandLine& line, const std::string& name,
                                const Installation& installation) {
  const model::Scenario scenario =
      records::read_scenario(installation.scenarios() / (name + ".json"));
  const auto after_its_options = [&](const Words& words) {
    Words all = scenario.options;
    all.insert(all.end(), words.begin(), words.end());
    return parse_command_line(all);
  };
  sweep::Request request = common_request(after_its_options(line.words), installation);
  request.typed = line.words;
  request.fault_overridden = request.fault != after_its_options({"--scenario", name}).request.fault;
  if (scenario.library && !fs::exists(installation.libraries() / *scenario.library)) {
    request.unavailable =
        "its CUDA extension was not built. That needs a CUDA build of PyTorch, and nvcc of the "
        "same major version on PATH when CMake first runs.";
  }
  request.program.scenario = name;
  request.program.words.insert(request.program.words.begin(),
                               installation.scenarios() / (name + ".py"));
  request.tools = tools_for(line.tools.empty() ? scenario.tools : line.tools, installation);

  sweep::Selection& selection = request.selection;
  if (selection.phases.empty() && selection.nth.empty() && selection.sites.empty()) {
    selection.phases = scenario.phases;
  }
  selection.per_phase = scenario.per_phase;
  // So that a whole scoreboard takes minutes.
  constexpr int for_each_of_many_tools = 4;
  if (request.tools.size() > 2)
    selection.per_phase = std::min(scenario.per_phase.value_or(INT_MAX), for_each_of_many_tools);
  request.narrowed |= selection.per_phase && !selection.all;
  return request;
}

}  // namespace

sweep::Request common_request(const CommandLine& line, const Installation& installation) {
  sweep::Request request = line.request;
  const sweep::Selection& selection = request.selection;
  request.typed = line.words;
  request.narrowed = selection != sweep::Selection{.all = selection.all, .seed = selection.seed} ||
                     request.fault == model::Fault::none ||
                     (request.steps && *request.steps < sweep::default_steps);
  const auto profiles = records::read_gpu_profiles(installation.gpu_profiles());
  request.device.profile =
      request.device.gpu ? find_gpu(*request.device.gpu, profiles) : profiles.at(0);
  if (!request.errors.empty() &&
      (model::is_runtime_fault(request.fault) || request.fault == model::Fault::none)) {
    const std::string conflict = "--error does not go with --fault " + name_of(request.fault) +
                                 ", whose error is not oomfuzz's to word.";
    if (line.request.program.scenario != "all") throw InputError(conflict);
    request.unavailable = conflict;
  }
  // Asking for a step is asking to get that far.
  for (const sweep::Range& range : selection.steps) {
    if (line.request.steps_chosen || range.last < request.steps) continue;
    request.steps = std::min<std::int64_t>(range.last, 1'000'000'000) + 1;
    request.steps_chosen = true;
  }
  if (request.check) {
    require_file("check", *request.check);
    request.check = fs::canonical(*request.check);
  }
  if (auto& directory = request.program.directory) {
    if (!fs::is_directory(*directory)) {
      throw InputError("--directory " + directory->string() + ": there is no such folder");
    }
    directory = fs::canonical(*directory);
  }
  if (request.writable.empty()) request.writable = process::writable_from_environment();
  for (fs::path& folder : request.writable) {
    if (!fs::is_directory(folder) ||
        fs::canonical(folder).string().find(':') != std::string::npos) {
      throw InputError("--writable " + folder.string() +
                       ": expected a folder that exists, with no colon in its path");
    }
    folder = fs::canonical(folder);
  }
  if (request.ranks > 0 && !request.device.gpus) request.device.gpus = request.ranks;
  return request;
}

std::vector<sweep::Request> requests_for(const CommandLine& line,
                                         const Installation& installation) {
  const sweep::Program& program = line.request.program;
  std::vector<sweep::Request> requests;
  if (!program.scenario) {
    sweep::Request request = common_request(line, installation);
    if (program.words[0] != "-m")
      require_file("script", program.directory.value_or("") / program.words[0]);
    request.tools = tools_for(line.tools, installation);
    add_for_each_rank(requests, request);
    return requests;
  }
  Words choices = installation.scenario_names();
  for (const std::string& name : choices) {
    if (program.scenario == name || program.scenario == "all") {
      sweep::Request request = scenario_request(line, name, installation);
      // Tools are scored against each other in one process.
      const bool is_for_board = program.scenario == "all" && !request.tools.empty();
      if (request.ranks == line.request.ranks || !is_for_board)
        add_for_each_rank(requests, std::move(request));
    }
  }
  choices.emplace_back("all");
  parse_choice("--scenario", *program.scenario, choices);
  return requests;
}

}  // namespace oomfuzz::cli
