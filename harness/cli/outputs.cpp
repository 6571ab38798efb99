#include "harness/cli/outputs.h"

#include <set>

#include "harness/model/errors.h"
#include "harness/records/files.h"
#include "harness/records/report_file.h"
#include "reports/board.h"
#include "reports/html.h"
#include "reports/junit.h"
#include "reports/terminal.h"

namespace oomfuzz::cli {

namespace fs = std::filesystem;

void Outputs::check(const std::vector<fs::path>& inputs) const {
  std::set<fs::path> seen;
  for (const fs::path& input : inputs) {
    std::error_code ignored;
    seen.insert(fs::weakly_canonical(fs::absolute(input, ignored), ignored));
  }
  for (const auto& path : {json, junit, html}) {
    if (!path) continue;
    records::check_writable(*path);
    if (path->extension() == ".py")
      throw model::InputError("a report is not written to the Python file " + path->string());
    if (!records::is_special(*path) &&
        !seen.insert(fs::weakly_canonical(fs::absolute(*path))).second) {
      throw model::InputError(path->string() +
                              " is named twice; give each report a file of its own");
    }
  }
}

std::vector<std::string> Outputs::write(const Runs& runs) const {
  std::vector<std::string> failures;
  const auto attempt = [&](const std::optional<fs::path>& path, const auto& write) {
    try {
      if (path) write(*path);
    } catch (const model::HarnessError& error) {
      failures.emplace_back(error.what());
    }
  };
  const auto through = [&](auto render) {
    return [&runs, render](const fs::path& path) {
      records::write_file(path, [&](std::ostream& file) { render(file, runs); });
    };
  };
  attempt(json, [&](const fs::path& path) { records::write_report(path, runs); });
  attempt(junit, through(reports::write_junit));
  attempt(html, through(reports::write_html));
  return failures;
}

bool has_board(const Runs& runs) {
  const model::Run& first = runs.front();
  return !first.dry_run && (runs.back().script != first.script || first.tools.size() > 1);
}

std::string terminal_text(const Runs& runs, std::size_t first, const std::string& command) {
  std::string text;
  for (std::size_t i = first; i < runs.size(); ++i) {
    text += reports::render(runs[i], command, has_board(runs)) + '\n';
  }
  return has_board(runs) ? text + reports::render_board(runs, command) : text;
}

}  // namespace oomfuzz::cli
