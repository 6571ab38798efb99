// A libFuzzer target for all that the project parses. PARSER names the parser. Input may
// be refused with the project's own errors, and what is accepted must be fit to use.
#include <sys/mman.h>
#include <unistd.h>

#include <fstream>
#include <sstream>

#include "harness/cli/command_line.h"
#include "harness/cli/values.h"
#include "harness/model/errors.h"
#include "harness/process/descriptor.h"
#include "harness/process/mounts.h"
#include "harness/process/scratch_folder.h"
#include "harness/records/journal.h"
#include "harness/records/messages.h"
#include "harness/records/option_files.h"
#include "harness/records/report_file.h"
#include "harness/sweep/parts.h"
#include "harness/sweep/replay.h"
#include "reports/html.h"
#include "reports/junit.h"
#include "reports/text.h"

namespace oomfuzz {
namespace {

std::string file_of(const std::string& bytes) {
  static const int file = memfd_create("input", 0);
  if (ftruncate(file, 0) != 0 || pwrite(file, bytes.data(), bytes.size(), 0) < 0) std::abort();
  return "/proc/self/fd/" + std::to_string(file);
}

void parse(std::string_view parser, const std::string& bytes) {
  std::istringstream lines(bytes);
  if (parser == "command") {
    std::vector<std::string> words;
    for (std::string word; std::getline(lines, word);) words.push_back(word);
    cli::parse_command_line(words);
  } else if (parser == "size") {
    if (cli::parse_size("--capacity", bytes) < 0) std::abort();
  } else if (parser == "range") {
    const sweep::Range range = cli::parse_range("--nth", bytes, 1);
    if (range.first < 1 || range.last < range.first) std::abort();
  } else if (parser == "report") {
    const auto runs = records::read_report(file_of(bytes));
    std::ostringstream out;
    cli::terminal_text(runs, 0, "oomfuzz");
    reports::write_junit(out, runs);
    reports::write_html(out, runs);
    sweep::merge({runs[0], runs[0]});
  } else if (parser == "journal") {
    static const process::ScratchFolder folder;
    std::ofstream(folder.path() / "run.journal") << bytes;
    std::vector<model::Run> runs{{.complete = false, .points = {{1}}}};
    records::read_journal(folder.path() / "run", runs);
  } else if (parser == "baseline") {
    records::read_baseline(file_of(bytes));
  } else if (parser == "wire") {
    for (std::string_view rest = bytes; const auto message = records::take_message(rest);) {
      records::decode<records::Record>(*message);
    }
  } else if (parser == "mounts") {
    process::read_mounts(lines);
  } else if (const std::string word = sweep::shell_quoted(bytes);
             reports::printable(word) != word) {
    std::abort();
  }
}

}  // namespace
}  // namespace oomfuzz

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  static const char* parser = std::getenv("PARSER");
  try {
    oomfuzz::parse(parser != nullptr ? parser : "command", {data, size});
  } catch (const oomfuzz::model::InputError&) {
  } catch (const oomfuzz::model::HarnessError&) {
  }
  return 0;
}
