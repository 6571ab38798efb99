#include "harness/sweep/replay.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <utility>

#include "harness/model/characters.h"
#include "harness/records/text.h"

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

bool is_printable(const std::string& word) {
  if (records::mended(word) != word) return false;
  for (std::string_view rest = word; !rest.empty();) {
    const auto [code, size] = model::first_character(rest);
    if (!model::is_plain_text(code)) return false;
    rest.remove_prefix(size);
  }
  return true;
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

model::Invocation invocation_of(const Request& request, const model::Run& run, bool reads_folder) {
  model::Invocation invocation{.names_fault = request.fault_overridden,
                               .names_error = !request.errors.empty(),
                               .words = request.typed,
                               .folder = fs::current_path()};
  const model::Device device = run.device;
  Words words{"--device", name_of(device)};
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
  if (request.rank) {
    add("--nproc-per-node", request.ranks);
    add("--rank", *request.rank);
  }
  const Program& program = request.program;
  invocation.head =
      (program.function ? program.function->head : "oomfuzz ") + joined(std::exchange(words, {}));
  if (program.function) {
    invocation.tail = program.function->tail;
    return invocation;
  }

  for (const ToolFile& tool : request.tools) {
    invocation.tools.push_back(
        {tool.name, shell_quoted(tool.built_in ? tool.name : tool.file.string())});
  }
  if (program.scenario) invocation.tools.push_back({"", "none"});
  for (const fs::path& folder : request.writable) add("--writable", folder.string());
  if (request.timeout) add("--timeout", *request.timeout);
  if (request.check) add("--check", request.check->string());
  if (request.strict) words.emplace_back("--strict");
  if (request.isolation != Isolation::fork) add("--isolation", model::name_of(request.isolation));
  if (program.directory || reads_folder || needs_folder(program))
    add("--directory", folder_of(program).string());
  Words rest = absolute_words(program);
  if (program.scenario) {
    add("--scenario", *program.scenario);
    rest[0] = "--";
    if (rest.size() == 1) rest.clear();
  }
  words.insert(words.end(), rest.begin(), rest.end());
  invocation.tail = joined(words);
  return invocation;
}

std::string replay_command(const model::Run& run, const model::Finding& finding) {
  const model::Trial with_no_fault{.key = {.fault = model::Fault::none, .tool = finding.key.tool}};
  const model::Trial& trial =
      finding.trials.empty() ? with_no_fault : run.trials.at(finding.trials.front());
  const model::TrialKey& key = trial.key;
  const model::Invocation& invocation = run.invocation;
  std::string command = invocation.head;
  if (key.fault != model::Fault::once || invocation.names_fault)
    command += " --fault " + name_of(key.fault);
  // It takes a shape that the handler knows to show that it misses another.
  if (finding.key.kind == model::Kind::unrecognised_error) {
    command += " --error all";
  } else if (invocation.names_error && key.fault != model::Fault::none) {
    command += " --error " + name_of(key.error_shape);
  }
  if (key.fault != model::Fault::none && trial.target) {
    command += fmt::format(" --site {} --occurrence {}", shell_quoted(trial.target->site),
                           trial.target->occurrence);
  }
  for (const model::ToolWord& tool : invocation.tools) {
    if (tool.name == key.tool.value_or("")) command += " --tool " + tool.word;
  }
  return command + ' ' + invocation.tail;
}

std::string program_text(const Program& program) { return joined(absolute_words(program)); }

std::string shell_quoted(const std::string& word) {
  const auto plain = [](unsigned char byte) {
    return std::isalnum(byte) != 0 ||
           std::string_view("_@%+=:,./-").find(static_cast<char>(byte)) != std::string_view::npos;
  };
  if (!word.empty() && std::all_of(word.begin(), word.end(), plain)) return word;
  if (!is_printable(word)) {
    // The shell drops newlines from the end of a command's output.
    const std::size_t end = word.find_last_not_of('\n') + 1;
    std::string escapes;
    for (const unsigned char byte : word.substr(0, end)) {
      escapes += plain(byte) && byte != '%' && byte != '-' ? std::string(1, static_cast<char>(byte))
                                                           : fmt::format("\\{:03o}", byte);
    }
    return fmt::format("\"$(printf '{}'){}\"", escapes, word.substr(end));
  }
  std::string quoted = "'";
  for (const char byte : word) quoted += byte == '\'' ? "'\\''" : std::string(1, byte);
  return quoted + "'";
}

}  // namespace oomfuzz::sweep
