#include "harness/cli/saved_runs.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <iostream>
#include <map>

#include "harness/plan/identity.h"
#include "harness/plan/parts.h"
#include "model/errors.h"
#include "model/formats/journal.h"
#include "model/formats/report_file.h"
#include "model/options/table.h"
#include "oracles/oracles.h"
#include "oracles/verdict.h"
#include "reports/text.h"

namespace oomfuzz::harness {
namespace {

namespace fs = std::filesystem;
using model::InputError;

bool is_complete(const model::Run& run) { return run.evidence.complete; }

std::optional<std::string> why_foreign(const model::Runs& runs, const model::Runs& others) {
  if (runs.size() != others.size()) return "it has other programs or ranks";
  for (std::size_t i = 0; i < runs.size(); ++i) {
    if (auto why = harness::why_foreign(runs[i], others[i])) return why;
  }
  return std::nullopt;
}

// A node that lacks a package or a device leaves its share undone, and its report complete.
std::optional<std::string> why_unequal(const model::Runs& runs, const model::Runs& others) {
  for (std::size_t i = 0; i < runs.size(); ++i) {
    const model::Run& idle = runs[i].evidence.torch.empty() ? runs[i] : others[i];
    if (runs[i].evidence.torch.empty() != others[i].evidence.torch.empty())
      return fmt::format("only one of them ran {}: {}", idle.spec.script,
                         idle.judgement.problem.value_or(""));
    if (runs[i].spec.known != others[i].spec.known) return "it has another baseline";
    if (runs[i].spec.adds_faults != others[i].spec.adds_faults) return "it has another --fault";
  }
  return std::nullopt;
}

struct ShardFile {
  fs::path path;
  model::Runs runs;
};

std::map<int, ShardFile> read_shards(const std::vector<fs::path>& files) {
  std::map<int, ShardFile> shards;
  int count = 0;
  for (const fs::path& file : files) {
    const auto refuse = [&](const std::string& why) {
      return InputError(fmt::format("cannot merge {}: {}", file.string(), why));
    };
    model::Runs runs = formats::read_report(file);
    const auto shard = runs.front().spec.shard;
    if (!shard) throw refuse("it is no shard; those are written with --shard I/N");
    if (!std::all_of(runs.begin(), runs.end(), is_complete)) {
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

void resume(const fs::path& file, model::Runs& runs) {
  if (!fs::exists(file)) {
    std::cerr << "oomfuzz: there is no " << reports::printable(file.string())
              << " yet, so the sweep starts from the beginning\n";
    return;
  }
  model::Runs saved = oracles::reopened(formats::read_report(file));
  auto why = why_foreign(runs, saved);
  if (!why && saved.front().spec.shard != runs.front().spec.shard) why = "it is another shard";
  if (why) throw InputError(fmt::format("cannot resume {}: {}", file.string(), *why));
  if (std::all_of(saved.begin(), saved.end(),
                  [](auto& run) { return run.evidence.is_finished(); })) {
    std::cerr << "oomfuzz: that sweep had finished, so no trial is run\n";
  }
  formats::read_journal(file, saved);
  for (std::size_t i = 0; i < runs.size(); ++i)
    saved[i].spec.require_judged = runs[i].spec.require_judged;
  for (model::Run& run : saved) {
    if (!is_complete(run)) run.judgement = oracles::judge(run);  // with the journal's trials
  }
  runs = std::move(saved);
}

std::optional<bool> is_of_a_command(const std::optional<fs::path>& report) {
  if (!report || !fs::exists(*report)) return std::nullopt;
  const model::Program program = formats::read_report(*report).front().spec.program;
  return program.process || program.test;
}

CommandLine with_saved_words(const CommandLine& line) {
  const fs::path file = fs::absolute(line.spec.resume.value_or(""));
  const model::Invocation saved = formats::read_report(file).front().plan.invocation;
  if (saved.words.empty()) {
    throw InputError("cannot resume " + file.string() + " alone: give its whole command line");
  }
  for (const model::Option& option : model::options()) {
    // By the words, because an option that is typed with its default value leaves no other trace.
    const auto names_it = [&](std::string word) {
      std::ranges::replace(word, '_', '-');
      return word.substr(0, word.find('=')) == option.flag;
    };
    if (!option.has(model::for_resume) && std::ranges::any_of(line.spec.typed, names_it)) {
      throw InputError(option.flag +
                       " does not go with --resume alone: give the whole command line");
    }
  }
  // After the saved options, so that the new ones count.
  std::vector<std::string> words = saved.words;
  auto program = words.end() - std::ssize(parse_command_line(words).spec.program.words);
  if (program != words.begin() && program[-1] == "--") --program;
  words.insert(program, line.spec.typed.begin(), line.spec.typed.end());
  CommandLine whole = parse_command_line(words);
  whole.spec.resume = file;
  whole.spec.outputs.json = fs::absolute(line.spec.outputs.json.value_or(file));
  if (line.spec.outputs.junit) whole.spec.outputs.junit = fs::absolute(*line.spec.outputs.junit);
  if (line.spec.outputs.html) whole.spec.outputs.html = fs::absolute(*line.spec.outputs.html);
  std::error_code failed;
  fs::current_path(saved.folder, failed);
  if (failed) {
    throw InputError(
        fmt::format("cannot resume {} in {}: {}", file.string(), saved.folder, failed.message()));
  }
  return whole;
}

model::Runs merge(const std::vector<fs::path>& files) {
  auto shards = read_shards(files);
  model::Runs runs(shards.at(1).runs.size());
  for (std::size_t i = 0; i < runs.size(); ++i) {
    model::Runs parts;
    for (auto& shard : shards) parts.push_back(std::move(shard.second.runs[i]));
    runs[i] = harness::merge(std::move(parts));
  }
  return runs;
}

}  // namespace oomfuzz::harness
