// Where finished runs go: the terminal, and the files that were asked for.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "harness/model/run.h"

namespace oomfuzz::cli {

using Runs = std::vector<model::Run>;

struct Outputs {
  std::optional<std::filesystem::path> json;
  std::optional<std::filesystem::path> junit;
  std::optional<std::filesystem::path> html;

  // Throws InputError, so that no sweep is run for nothing and none of `inputs` is overwritten.
  void check(const std::vector<std::filesystem::path>& inputs) const;
  // Tries each, and returns what went wrong.
  [[nodiscard]] std::vector<std::string> write(const Runs& runs) const;
};

// The terminal report from the run at `first` on, without its last line. `command` is how this
// shell starts oomfuzz.
std::string terminal_text(const Runs& runs, std::size_t first, const std::string& command);

// Whether a scoreboard ends the report.
bool has_board(const Runs& runs);

}  // namespace oomfuzz::cli
