#include "harness/sweep/replay.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

namespace fs = std::filesystem;

namespace oomfuzz::sweep {
namespace {

using Words = std::vector<std::string>;

std::string joined(const Words& words) {
  std::string text;
  for (const std::string& word : words) text += (text.empty() ? "" : " ") + shell_quoted(word);
  return text;
}

std::string size_text(std::int64_t bytes) {
  constexpr std::int64_t mebibyte = 1 << 20;
  return bytes % mebibyte == 0 ? fmt::format("{}MiB", bytes / mebibyte) : std::to_string(bytes);
}

fs::path folder_of(const Program& program) {
  return program.directory.value_or(fs::current_path());
}

Words absolute_words(const Program& program) {
  Words words = program.words;
  if (words[0] != "-m") {
    // The file's own name is kept, in case it is a link.
    const fs::path script = folder_of(program) / words[0];
    words[0] = fs::weakly_canonical(script.parent_path()) / script.filename();
  }
  return words;
}

// Whether the command line itself names something in the working folder.
bool needs_folder(const Program& program) {
  const auto is_here = [&](const fs::path& path) {
    std::error_code ignored;
    return !path.empty() && path.is_relative() && fs::exists(folder_of(program) / path, ignored);
  };
  const Words& words = program.words;
  if (words[0] == "-m") {
    const std::string package = words[1].substr(0, words[1].find('.'));
    if (is_here(package) || is_here(package + ".py")) return true;
  }
  return std::any_of(words.begin() + 1, words.end(), [&](const std::string& word) {
    return is_here(word.substr(word.find('=') + 1));
  });
}

}  // namespace

std::string replay_command(const Request& request, const model::Run& run,
                           const model::Finding& finding, bool reads_folder) {
  const model::Trial with_no_fault{.key = {.fault = model::Fault::none, .tool = finding.key.tool}};
  const model::Trial& trial =
      finding.trials.empty() ? with_no_fault : run.trials.at(finding.trials.front());
  // It takes a shape that the handler knows to show that it misses another.
  const bool every_shape = finding.key.kind == model::Kind::unrecognised_error;
  const model::Device device = run.device;
  Words words{"oomfuzz", "--device", name_of(device)};
  const auto add = [&](const char* flag, const auto& value) {
    words.insert(words.end(), {flag, fmt::to_string(value)});
  };
  if (request.device.gpus && device != model::Device::cpu) add("--gpus", *request.device.gpus);
  if (request.device.gpu) add("--gpu", *request.device.gpu);
  if (request.device.values) add("--values", name_of(*request.device.values));
  if (request.device.allocator ||
      (run.allocator && run.allocator != model::AllocatorMode::native)) {
    add("--allocator", name_of(run.allocator.value_or(model::AllocatorMode::native)));
  }
  const model::Limits& limits = request.device.limits;
  if (limits.capacity) add("--capacity", size_text(*limits.capacity));
  if (limits.reserve > 0) add("--reserve", size_text(limits.reserve));
  if (limits.neighbour > 0)
    add("--neighbour", fmt::format("{}@{}", size_text(limits.neighbour), limits.neighbour_step));
  if (request.steps_chosen) add("--steps", request.steps ? std::to_string(*request.steps) : "all");
  if (trial.key.fault != model::Fault::once || request.fault_overridden)
    add("--fault", name_of(trial.key.fault));
  if (every_shape) {
    add("--error", "all");
  } else if (!request.errors.empty() && trial.key.fault != model::Fault::none) {
    add("--error", name_of(trial.key.error_shape));
  }
  if (trial.key.fault != model::Fault::none && trial.target) {
    add("--site", trial.target->site);
    add("--occurrence", trial.target->occurrence);
  }
  for (const ToolFile& tool : request.tools) {
    if (tool.name == trial.key.tool) add("--tool", tool.built_in ? tool.name : tool.file.string());
  }
  if (request.timeout) add("--timeout", *request.timeout);
  if (request.check) add("--check", request.check->string());
  if (request.strict) words.emplace_back("--strict");
  if (request.isolation != Isolation::fork) add("--isolation", model::name_of(request.isolation));

  const Program& program = request.program;
  if (program.directory || reads_folder || needs_folder(program))
    add("--directory", folder_of(program).string());
  Words rest = absolute_words(program);
  if (program.scenario) {
    if (!trial.key.tool) add("--tool", "none");
    add("--scenario", *program.scenario);
    rest[0] = "--";
    if (rest.size() == 1) rest.clear();
  }
  words.insert(words.end(), rest.begin(), rest.end());
  return joined(words);
}

std::string program_text(const Program& program) { return joined(absolute_words(program)); }

std::string shell_quoted(const std::string& word) {
  const auto plain = [](unsigned char byte) {
    return std::isalnum(byte) != 0 ||
           std::string_view("_@%+=:,./-").find(static_cast<char>(byte)) != std::string_view::npos;
  };
  if (!word.empty() && std::all_of(word.begin(), word.end(), plain)) return word;
  std::string quoted = "'";
  for (const char byte : word) quoted += byte == '\'' ? "'\\''" : std::string(1, byte);
  return quoted + "'";
}

}  // namespace oomfuzz::sweep
