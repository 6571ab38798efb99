#include "harness/cli/programs.h"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <fstream>

#include "harness/environment/python.h"
#include "harness/run/target.h"
#include "model/errors.h"
#include "model/options/suggestion.h"
#include "system/command.h"

namespace oomfuzz::harness {
namespace {

namespace fs = std::filesystem;
using model::InputError;

std::string first_line_of(const fs::path& file) {
  std::array<char, 256> line{};
  std::ifstream(file).get(line.data(), line.size());
  return line.data();
}

// For a file that is there.
bool is_command(const fs::path& word, const fs::path& file) {
  if (word.extension() == ".py" || is_notebook(word)) return false;
  const std::string line = first_line_of(file);
  const bool can_run = access(file.c_str(), X_OK) == 0;
  if (line.starts_with("#!") && line.find("python") != std::string::npos) {
    // A console script lies beside its own Python. Any other Python file is a script.
    std::error_code ignored;
    return can_run && word.has_parent_path() &&
           fs::equivalent(fs::path(line.substr(2)).parent_path(),
                          fs::weakly_canonical(file, ignored).parent_path(), ignored);
  }
  if (!line.starts_with("#!") && !line.starts_with("\177ELF") && word.extension() != ".sh")
    return false;
  if (line.ends_with('\r')) {
    throw InputError("cannot run " + word.string() +
                     ": its lines end as on Windows. Save it with Unix line endings.");
  }
  if (can_run) return true;
  throw InputError(fmt::format(
      "cannot run {0}: it is not executable. Use chmod +x, or name its shell: oomfuzz -- bash {0}",
      word.string()));
}

}  // namespace

void identify(model::Program& program, const Installation& installation) {
  const fs::path word = program.words.at(0);
  const fs::path file = program.directory.value_or("") / word;
  const bool is_readable = access(file.c_str(), R_OK) == 0;
  const std::string cause = is_readable ? "it is a folder" : std::strerror(errno);
  if (word == "-m") {
    // A suite is no single program.
    if (program.words.at(1) == "pytest") spell_as_command(program, installation);
  } else if (is_readable && !fs::is_directory(file)) {
    program.is_command = is_command(word, file);
    if (program.is_command && !word.has_parent_path()) program.words[0] = "." / word;
  } else if (!word.has_parent_path() && system::find_on_path(word)) {
    program.is_command = true;
  } else {
    const bool is_word = !word.has_extension() && !word.has_parent_path();
    throw InputError(fmt::format(
        "cannot open the script {}: {}.{}", file.string(), cause,
        is_word ? " There is no command of that name on PATH either." +
                      model::suggestion(
                          word, {"exec", "fit", "report", "merge", "warm", "list", "doctor"})
                : ""));
  }
  if (!program.is_command && (program.process || program.test))
    spell_as_command(program, installation);
}

void spell_as_command(model::Program& program, const Installation& installation) {
  program.words.insert(program.words.begin(), find_python(installation).path);
  program.is_command = true;
}

}  // namespace oomfuzz::harness
