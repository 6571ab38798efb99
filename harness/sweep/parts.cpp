#include "harness/sweep/parts.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <fstream>
#include <functional>
#include <map>
#include <set>
#include <sstream>

#include "harness/model/hash.h"
#include "harness/sweep/sweep.h"
#include "oracles/ranks.h"

namespace oomfuzz::sweep {
namespace {

namespace fs = std::filesystem;
using model::Run;

class Digest {
 public:
  template <typename... Values>
  void add(const Values&... values) {
    (one(values), ...);
  }
  void file(const fs::path& path) {
    std::ostringstream content;
    if (fs::is_regular_file(path)) content << std::ifstream(path).rdbuf();
    add(path.filename().string(), content.str());
  }
  [[nodiscard]] std::string hex() const { return hash_.hex(); }

 private:
  void one(const Range& range) { add(range.first, range.last); }
  void one(const std::string& text) { hash_.add(text); }
  template <typename T>
  void one(const std::optional<T>& value) {
    value ? add(true, *value) : add(false);
  }
  template <typename T>
  void one(const std::vector<T>& values) {
    one(values.size());
    for (const T& value : values) one(value);
  }
  template <typename T>
  void one(const T& value) {
    one(std::to_string(static_cast<std::int64_t>(value)));
  }

  model::Hash hash_;
};

// What each point of `part` is numbered in `run`; 0 where it has none.
std::vector<std::int64_t> numbers_in(const Run& run, const Run& part) {
  std::map<model::Target, std::int64_t> own;
  for (const model::Point& point : run.points) own[point.target] = point.nth;
  std::vector<std::int64_t> numbers{0};
  for (const model::Point& point : part.points) numbers.push_back(own[point.target]);
  return numbers;
}

}  // namespace

std::string identity_of(const Request& request) {
  Digest digest;
  const std::vector<std::string>& words = request.program.words;
  if (words.at(0) != "-m") digest.file(request.program.directory.value_or("") / words[0]);
  digest.add(std::vector(words.begin() + 1, words.end()), request.program.scenario);
  for (const ToolFile& tool : request.tools) digest.file(tool.file);
  if (request.check) digest.file(*request.check);
  const DeviceRequest& device = request.device;
  digest.add(device.gpus, device.profile.names, device.values, device.allocator,
             device.limits.capacity, device.limits.reserve, device.limits.neighbour,
             device.limits.neighbour_step);
  const Selection& chosen = request.selection;
  digest.add(chosen.nth, chosen.sites, chosen.occurrences, chosen.phases, chosen.activities,
             chosen.threads, chosen.modules, chosen.ops, chosen.steps, chosen.micro_batches,
             chosen.min_bytes, chosen.all, chosen.sample, chosen.seed, chosen.per_phase);
  digest.add(request.steps, request.steps_chosen, request.dry_run, request.fault, request.errors,
             request.strict, request.ranks, request.rank);
  return digest.hex();
}

void take_share(Run& run, const std::string& observed) {
  std::map<model::Target, std::int64_t> planned;
  for (const std::int64_t nth : run.planned) planned[run.points.at(nth - 1).target] = nth;
  const model::Shard shard = run.shard.value_or(model::Shard{});
  Digest digest;
  digest.add(observed);
  run.planned.clear();
  for (std::int64_t place = 0; const auto& [target, nth] : planned) {
    digest.add(target.site, target.occurrence);
    if (place++ % shard.count == shard.index - 1) run.planned.push_back(nth);
  }
  std::sort(run.planned.begin(), run.planned.end());
  run.plan_id = digest.hex();
}

std::optional<std::string> why_foreign(const Run& run, const Run& other) {
  if (run.script != other.script)
    return fmt::format("it is of {}, not {}", other.script, run.script);
  if (run.identity != other.identity) {
    return "the script, its arguments, a tool or an option differs";
  }
  if (run.torch.empty() || other.torch.empty()) return std::nullopt;  // it has no census
  if (run.device != other.device || run.torch != other.torch || run.allocator != other.allocator) {
    const auto where = [](const Run& each) {
      return fmt::format("{} with PyTorch {}{}", name_of(each.device), each.torch,
                         each.allocator ? " (" + name_of(*each.allocator) + ")" : "");
    };
    return fmt::format("it ran on {}, not on {}", where(other), where(run));
  }
  if (run.tools != other.tools) return "a tool has another version there, or could not run in one";
  if (run.plan_id != other.plan_id)
    return "a file that the program imports differs, or it ran differently";
  return std::nullopt;
}

void adopt(Run& run, const Run& part) {
  const auto numbers = numbers_in(run, part);
  std::map<model::TrialKey, std::size_t> known;
  for (const model::Trial& trial : run.trials) known.emplace(trial.key, known.size());
  for (model::Trial trial : part.trials) {
    if (trial.key.nth) trial.key.nth = numbers.at(*trial.key.nth);
    if (trial.key.nth == 0) continue;
    const auto [entry, is_new] = known.emplace(trial.key, run.trials.size());
    if (is_new) {
      run.trials.push_back(std::move(trial));
    } else if (trial.round < run.trials[entry->second].round) {
      run.trials[entry->second] = std::move(trial);  // one shard's reference is another's own
    }
  }
  for (const model::Control& control : part.controls) {
    if (std::none_of(run.controls.begin(), run.controls.end(),
                     [&](const model::Control& own) { return own.key == control.key; })) {
      run.controls.push_back(control);
    }
  }
  run.forks.at_point += part.forks.at_point;
  run.forks.earlier += part.forks.earlier;
  run.forks.at_start += part.forks.at_start;
}

Run without_timeouts(Run part, double timeout) {
  std::erase_if(part.trials, [&](const model::Trial& trial) {
    return trial.outcome == model::Outcome::hung && !oracles::ranks_fell_out(trial) &&
           trial.seconds < timeout;
  });
  std::erase_if(part.controls, std::mem_fn(&model::Control::timed_out));
  return part;
}

Run merge(std::vector<Run> shards) {
  Run run = std::move(shards.at(0));
  for (auto shard = shards.begin() + 1; shard != shards.end(); ++shard) {
    adopt(run, *shard);
    const auto numbers = numbers_in(run, *shard);
    for (const std::int64_t nth : shard->planned) run.planned.push_back(numbers.at(nth));
    for (model::Reading reading : shard->readings) {
      reading.nth = numbers.at(reading.nth);
      if (reading.nth != 0) run.readings.push_back(std::move(reading));
    }
    for (const std::string& remark : shard->remarks) {
      if (std::count(run.remarks.begin(), run.remarks.end(), remark) == 0) {
        run.remarks.push_back(remark);
      }
    }
  }
  std::erase(run.planned, 0);
  std::sort(run.planned.begin(), run.planned.end());
  run.shard.reset();
  run.baseline.clear();
  run.invocation.words.clear();  // they are of one shard
  if (!run.trials.empty()) run.problem.reset();
  wrap_up(run);
  return run;
}

}  // namespace oomfuzz::sweep
