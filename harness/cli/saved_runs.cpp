#include "harness/cli/saved_runs.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <iostream>
#include <map>

#include "harness/model/errors.h"
#include "harness/records/journal.h"
#include "harness/records/report_file.h"
#include "harness/sweep/parts.h"
#include "oracles/baseline.h"
#include "reports/text.h"

namespace oomfuzz::cli {
namespace {

namespace fs = std::filesystem;
using model::InputError;

std::optional<std::string> why_foreign(const Runs& runs, const Runs& others) {
  if (runs.size() != others.size()) return "it has other programs or ranks";
  for (std::size_t i = 0; i < runs.size(); ++i) {
    if (auto why = sweep::why_foreign(runs[i], others[i])) return why;
  }
  return std::nullopt;
}

// A node that lacks a package or a device leaves its share undone, and its report complete.
std::optional<std::string> why_unequal(const Runs& runs, const Runs& others) {
  for (std::size_t i = 0; i < runs.size(); ++i) {
    const model::Run& idle = runs[i].torch.empty() ? runs[i] : others[i];
    if (runs[i].torch.empty() != others[i].torch.empty())
      return fmt::format("only one of them ran {}: {}", idle.script, idle.problem.value_or(""));
    if (runs[i].baseline != others[i].baseline) return "it has another baseline";
  }
  return std::nullopt;
}

struct ShardFile {
  fs::path path;
  Runs runs;
};

std::map<int, ShardFile> read_shards(const std::vector<fs::path>& files) {
  std::map<int, ShardFile> shards;
  int count = 0;
  for (const fs::path& file : files) {
    const auto refuse = [&](const std::string& why) {
      return InputError(fmt::format("cannot merge {}: {}", file.string(), why));
    };
    Runs runs = records::read_report(file);
    const auto shard = runs.front().shard;
    if (!shard) throw refuse("it is no shard; those are written with --shard I/N");
    if (!std::all_of(runs.begin(), runs.end(), std::mem_fn(&model::Run::complete))) {
      throw refuse(fmt::format("shard {}/{} is incomplete; finish it with --resume", shard->index,
                               shard->count));
    }
    if (!shards.empty()) {
      const ShardFile& first = shards.begin()->second;
      auto why = why_foreign(first.runs, runs);
      if (!why && shard->count != count)
        why = fmt::format("it is one of {}, not of {}", shard->count, count);
      if (!why) why = why_unequal(first.runs, runs);
      if (why)
        throw refuse(fmt::format("it is not of the same run as {}: {}", first.path.string(), *why));
    }
    if (shards.contains(shard->index)) {
      throw refuse(fmt::format("{} is shard {}/{} too", shards[shard->index].path.string(),
                               shard->index, shard->count));
    }
    count = shard->count;
    shards[shard->index] = {file, std::move(runs)};
  }
  std::vector<std::string> missing;
  for (int index = 1; index <= count; ++index) {
    if (!shards.contains(index)) missing.push_back(fmt::format("{}/{}", index, count));
  }
  if (missing.empty()) return shards;
  throw InputError(fmt::format(
      "cannot merge: {} {} missing", missing.size() > 1 ? "shards" : "shard",
      fmt::to_string(fmt::join(missing, ", ")) + (missing.size() > 1 ? " are" : " is")));
}

}  // namespace

void resume(const fs::path& file, Runs& runs) {
  if (!fs::exists(file)) {
    std::cerr << "oomfuzz: there is no " << reports::printable(file.string())
              << " yet, so the sweep starts from the beginning\n";
    return;
  }
  Runs saved = records::read_report(file);
  auto why = why_foreign(runs, saved);
  if (!why && saved.front().shard != runs.front().shard) why = "it is another shard";
  if (why) throw InputError(fmt::format("cannot resume {}: {}", file.string(), *why));
  if (std::all_of(saved.begin(), saved.end(), std::mem_fn(&model::Run::complete))) {
    std::cerr << "oomfuzz: that sweep had finished, so no trial is run\n";
  }
  records::read_journal(file, saved);
  runs = std::move(saved);
}

CommandLine with_saved_words(const CommandLine& line) {
  const fs::path file = fs::absolute(line.resume.value_or(""));
  const model::Invocation saved = records::read_report(file).front().invocation;
  if (saved.words.empty()) {
    throw InputError("cannot resume " + file.string() + " alone: give its whole command line");
  }
  constexpr std::array allowed{"--resume", "--json", "--junit", "--html", "--jobs", "--timeout"};
  for (const std::string& word : line.words) {
    const std::string flag = word.substr(0, word.find('='));
    if (flag.starts_with("--") && std::count(allowed.begin(), allowed.end(), flag) == 0) {
      throw InputError(flag + " does not go with --resume alone: give the whole command line");
    }
  }
  // After the saved options, so that the new ones count.
  std::vector<std::string> words = saved.words;
  auto program = words.end() - std::ssize(parse_command_line(words).request.program.words);
  if (program != words.begin() && program[-1] == "--") --program;
  words.insert(program, line.words.begin(), line.words.end());
  CommandLine whole = parse_command_line(words);
  whole.resume = file;
  whole.outputs.json = fs::absolute(line.outputs.json.value_or(file));
  if (line.outputs.junit) whole.outputs.junit = fs::absolute(*line.outputs.junit);
  if (line.outputs.html) whole.outputs.html = fs::absolute(*line.outputs.html);
  std::error_code failed;
  fs::current_path(saved.folder, failed);
  if (failed) {
    throw InputError(
        fmt::format("cannot resume {} in {}: {}", file.string(), saved.folder, failed.message()));
  }
  return whole;
}

Runs merge(const std::vector<fs::path>& files) {
  auto shards = read_shards(files);
  Runs runs(shards.at(1).runs.size());
  for (std::size_t i = 0; i < runs.size(); ++i) {
    Runs parts;
    for (auto& shard : shards) parts.push_back(std::move(shard.second.runs[i]));
    const model::Baseline known = parts.front().baseline;
    runs[i] = sweep::merge(std::move(parts));
    oracles::apply_baseline(known, runs[i]);
  }
  return runs;
}

}  // namespace oomfuzz::cli
