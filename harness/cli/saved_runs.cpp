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
    if (!shards.empty()) {
      const ShardFile& first = shards.begin()->second;
      auto why = why_foreign(first.runs, runs);
      if (!why && shard->count != count)
        why = fmt::format("it is one of {}, not of {}", shard->count, count);
      if (why)
        throw refuse(fmt::format("it is not of the same run as {}: {}", first.path.string(), *why));
    }
    if (!std::all_of(runs.begin(), runs.end(), std::mem_fn(&model::Run::complete))) {
      throw refuse(fmt::format("shard {}/{} is incomplete; finish it with --resume", shard->index,
                               shard->count));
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
  records::read_journal(file, saved);
  runs = std::move(saved);
}

CommandLine with_saved_words(const CommandLine& line) {
  const fs::path file = fs::absolute(line.resume.value_or(""));
  const model::Invocation saved = records::read_report(file).front().invocation;
  if (saved.words.empty()) {
    throw InputError("cannot resume " + file.string() + " alone: give its whole command line");
  }
  std::vector<std::string> words = line.words;
  words.insert(words.end(), saved.words.begin(), saved.words.end());
  CommandLine whole = parse_command_line(words);
  if (line.request.jobs) whole.request.jobs = line.request.jobs;
  if (line.request.timeout) whole.request.timeout = line.request.timeout;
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
