// The command line as it was typed: values are checked, but no file has been looked at.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "harness/cli/outputs.h"
#include "harness/sweep/request.h"

namespace oomfuzz::cli {

enum class Command { sweep, resume, exec, report, merge, list, doctor, print };

struct CommandLine {
  Command command = Command::sweep;
  std::vector<std::string> words;
  std::string text;        // to print: the help or the version
  sweep::Request request;  // without its tools; with a scenario, `words` has only the arguments
  std::vector<std::string> tools;
  std::optional<std::filesystem::path> baseline;
  std::optional<std::filesystem::path> write_baseline;
  std::optional<std::filesystem::path> resume;
  Outputs outputs;
  std::vector<std::filesystem::path> reports;  // to show or to merge

  void check_outputs() const;
};

// `words` are those after the command's name. Throws InputError.
CommandLine parse_command_line(std::vector<std::string> words);

}  // namespace oomfuzz::cli
