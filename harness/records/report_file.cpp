#include "harness/records/report_file.h"

#include <algorithm>

#include "harness/records/files.h"
#include "harness/records/members.h"

namespace oomfuzz::records {

constexpr int report_format = 1;

void members(auto& visit, model::Forks& forks) {
  visit("at_point", forks.at_point);
  visit("earlier", forks.earlier);
  visit("at_start", forks.at_start);
}

// Points, trials and findings stand at the top of the report instead, each marked with its run.
void members(auto& visit, model::Run& run) {
  visit("program", run.program);
  visit("script", run.script);
  visit("scenario", run.scenario);
  visit("device", run.device);
  visit("gpu", run.gpu);
  visit("values", run.values);
  visit("allocator", run.allocator);
  visit("capacity", run.limits.capacity);
  visit("reserve", run.limits.reserve);
  visit("neighbour", run.limits.neighbour);
  visit("neighbour_step", run.limits.neighbour_step);
  visit("torch", run.torch);
  visit("fault", run.fault);
  visit("dry_run", run.dry_run);
  visit("strict", run.strict);
  visit("complete", run.complete);
  visit("narrowed", run.narrowed);
  visit("thinned", run.thinned);
  visit("steps", run.steps);
  visit("ran_out", run.ran_out);
  visit("tools", run.tools);
  visit("notes", run.notes);
  visit("problem", run.problem);
  visit("selected", run.selected);
  visit("planned", run.planned);
  visit("merged", run.merged);
  visit("forks", run.forks);
  visit("readings", run.readings);
  visit("gone", run.gone);
}

namespace {

using Runs = std::vector<model::Run>;

// One item a line.
template <typename Items>
void write_list(std::ostream& file, const char* key, const Runs& runs, Items model::Run::*items) {
  file << ",\n \"" << key << "\": [";
  const char* separator = "\n  ";
  const auto add = [&](const Json& json) {
    file << std::exchange(separator, ",\n  ") << dump(json);
  };
  std::vector<Json> findings;
  for (std::size_t run = 0; run < runs.size(); ++run) {
    for (const auto& item : runs[run].*items) {
      Json json = to_json(item);
      json["run"] = run;
      if constexpr (std::is_same_v<typename Items::value_type, model::Finding>) {
        json["count"] = std::max<std::size_t>(item.trials.size(), 1);
        findings.push_back(std::move(json));
      } else {
        add(json);
      }
    }
  }
  std::stable_partition(findings.begin(), findings.end(),
                        [](const Json& finding) { return finding["severity"] == "error"; });
  std::for_each(findings.begin(), findings.end(), add);
  file << ']';
}

// Gathers the lists as they are parsed. A fault in one waits until the format is known to be ours.
class Lists {
 public:
  bool take(const std::string& key, const Json& item) {
    if (key != "points" && key != "trials" && key != "findings") return false;
    try {
      std::size_t index = 0;
      Reader{item}("run", index);
      model::Run& run = by_run_[index];
      if (key == "points") from_json(item, run.points.emplace_back());
      if (key == "trials") from_json(item, run.trials.emplace_back());
      if (key == "findings") from_json(item, run.findings.emplace_back());
    } catch (const std::runtime_error& error) {
      if (!fault_) fault_ = key + ": " + error.what();
    }
    return true;
  }

  void move_into(Runs& runs, const Json& report) {
    if (fault_) throw std::runtime_error(*fault_);
    for (const std::string key : {"points", "trials", "findings"}) {
      if (report.value(key, Json()) != Json::array()) {
        throw std::runtime_error(key + ": expected a list of objects");
      }
    }
    for (auto& [index, lists] : by_run_) {
      if (index >= runs.size())
        throw std::runtime_error("there is no run " + std::to_string(index));
      runs[index].points = std::move(lists.points);
      runs[index].trials = std::move(lists.trials);
      runs[index].findings = std::move(lists.findings);
    }
  }

 private:
  std::map<std::size_t, model::Run> by_run_;
  std::optional<std::string> fault_;
};

// Whoever shows a run may then follow its numbers.
void check_references(const model::Run& run) {
  const auto is_point = [&](std::int64_t nth) { return nth >= 1 && nth <= std::ssize(run.points); };
  bool holds = std::all_of(run.planned.begin(), run.planned.end(), is_point);
  for (const model::Point& point : run.points) holds &= point.freed_after.value_or(0) >= 0;
  for (const model::Trial& trial : run.trials) holds &= !trial.key.nth || is_point(*trial.key.nth);
  for (const model::Finding& finding : run.findings) {
    for (const std::size_t trial : finding.trials) holds &= trial < run.trials.size();
  }
  if (!holds) throw std::runtime_error("it refers to a point or a trial that it does not have");
}

}  // namespace

void write_report(const std::filesystem::path& path, const Runs& runs) {
  // A scenario that was not run has no version of PyTorch.
  const auto ran =
      std::find_if(runs.begin(), runs.end(), [](auto& run) { return !run.torch.empty(); });
  const model::Run& first = ran != runs.end() ? *ran : runs.front();
  const Json head = {
      {"format", report_format},
      {"device", model::name_of(first.device)},
      {"values", model::name_of(first.values)},
      {"torch", first.torch},
      {"complete", std::all_of(runs.begin(), runs.end(), [](auto& run) { return run.complete; })}};
  std::string text = dump(head);
  text.pop_back();
  write_file(path, [&](std::ostream& file) {
    file << text << ",\n \"runs\": " << dump(to_json(runs));
    write_list(file, "findings", runs, &model::Run::findings);
    write_list(file, "trials", runs, &model::Run::trials);
    write_list(file, "points", runs, &model::Run::points);
    file << "}\n";
  });
}

Runs read_report(const std::filesystem::path& path) {
  Runs runs;
  Lists lists;
  const auto read = [&](const Json& json) {
    check_format(json, report_format);
    Reader{json}("runs", runs);
    if (runs.empty()) throw std::runtime_error("it has no run");
    lists.move_into(runs, json);
    std::for_each(runs.begin(), runs.end(), check_references);
  };
  read_json(path, "report", read, std::bind_front(&Lists::take, &lists));
  return runs;
}

}  // namespace oomfuzz::records
