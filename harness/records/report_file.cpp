#include "harness/records/report_file.h"

#include <algorithm>

#include "harness/records/evidence.h"
#include "harness/records/files.h"
#include "harness/records/members.h"

namespace oomfuzz::records {

constexpr int report_format = 1;

void members(auto& visit, model::Forks& forks) {
  visit("at_point", forks.at_point);
  visit("earlier", forks.earlier);
  visit("at_start", forks.at_start);
}

void members(auto& visit, model::Shard& shard) {
  visit("index", shard.index);
  visit("count", shard.count);
}

void members(auto& visit, model::ToolWord& tool) {
  visit("name", tool.name);
  visit("word", tool.word);
}

void members(auto& visit, model::Invocation& invocation) {
  visit("head", invocation.head);
  visit("tail", invocation.tail);
  visit("names_fault", invocation.names_fault);
  visit("names_error", invocation.names_error);
  visit("tools", invocation.tools);
  visit("words", invocation.words);
  visit("folder", invocation.folder);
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
  visit("rank", run.rank);
  visit.added("ranks", run.ranks);
  visit.added("unjudged", run.unjudged);
  visit.added("remarks", run.remarks);
  visit.added("identity", run.identity);
  visit.added("plan_id", run.plan_id);
  visit("shard", run.shard);
  visit.added("baseline", run.baseline);
  visit.added("invocation", run.invocation);
}

namespace {

using Runs = std::vector<model::Run>;

constexpr FileKind report_kind{"report", 8192};

// One item a line.
class ListWriter {
 public:
  ListWriter(std::ostream& file, const char* key) : file_(file) {
    file_ << ",\n \"" << key << "\": [";
  }
  ListWriter(const ListWriter&) = delete;
  ListWriter& operator=(const ListWriter&) = delete;
  ~ListWriter() { file_ << ']'; }

  void add(const Json& json) { file_ << std::exchange(separator_, ",\n  ") << dump(json); }

 private:
  std::ostream& file_;
  const char* separator_ = "\n  ";
};

template <typename Items>
void write_list(std::ostream& file, const char* key, const Runs& runs, Items model::Run::*items,
                const auto& convert) {
  ListWriter list(file, key);
  for (std::size_t run = 0; run < runs.size(); ++run) {
    for (const auto& item : runs[run].*items) {
      Json json = convert(item);
      json["run"] = run;
      list.add(json);
    }
  }
}

void write_findings(std::ostream& file, const Runs& runs) {
  ListWriter list(file, "findings");
  for (const model::Severity severity : {model::Severity::error, model::Severity::note}) {
    for (std::size_t run = 0; run < runs.size(); ++run) {
      for (const model::Finding& finding : runs[run].findings) {
        if (finding.severity != severity) continue;
        Json json = to_json(finding);
        json["run"] = run;
        json["count"] = std::max<std::size_t>(finding.trials.size(), 1);
        list.add(json);
      }
    }
  }
}

void write_trials_with_evidence(std::ostream& file, const Runs& runs) {
  std::string states;
  EvidenceWriter evidence(
      [&](const Json& state) { states += (states.empty() ? "\n  " : ",\n  ") + dump(state); });
  const auto convert = [&](const auto& item) { return evidence.of(item); };
  write_list(file, "trials", runs, &model::Run::trials, convert);
  write_list(file, "controls", runs, &model::Run::controls, convert);
  file << ",\n \"states\": [" << states << ']';
}

// Gathers the lists as they are parsed. A fault in one waits until the format is known to be ours.
class Lists {
 public:
  bool take(const std::string& key, const Json& item) {
    constexpr std::array lists{"points", "trials", "findings", "controls", "states"};
    if (std::count(lists.begin(), lists.end(), key) == 0) return false;
    try {
      if (key == "states") {
        evidence_.state(item);
        return true;
      }
      std::size_t index = 0;
      Reader{item}("run", index);
      model::Run& run = by_run_[index];
      if (key == "points") from_json(item, run.points.emplace_back());
      if (key == "trials") run.trials.push_back(evidence_.trial(item));
      if (key == "controls") run.controls.push_back(evidence_.control(item));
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
      runs[index].controls = std::move(lists.controls);
      runs[index].findings = std::move(lists.findings);
    }
  }

 private:
  std::map<std::size_t, model::Run> by_run_;
  EvidenceReader evidence_;
  std::optional<std::string> fault_;
};

// Whoever shows a run may then follow its numbers.
void check_references(const model::Run& run) {
  const auto is_point = [&](std::int64_t nth) { return model::has_point(run, nth); };
  bool holds = std::all_of(run.planned.begin(), run.planned.end(), is_point);
  constexpr std::int64_t most_bytes = std::int64_t{1} << 62;
  for (std::int64_t nth = 0; const model::Point& point : run.points) {
    holds &= point.nth == ++nth && point.freed_after.value_or(nth) >= nth;
    holds &= point.bytes >= 0 && point.bytes < most_bytes;
  }
  for (const model::Reading& reading : run.readings) holds &= is_point(reading.nth);
  for (const model::Trial& trial : run.trials) holds &= !trial.key.nth || is_point(*trial.key.nth);
  for (const model::Finding& finding : run.findings) {
    for (const std::size_t trial : finding.trials) holds &= trial < run.trials.size();
  }
  holds &= !run.shard || run.shard->is_valid();
  if (!holds)
    throw std::runtime_error("it refers to a point, a trial or a shard that it does not have");
}

}  // namespace

void write_report(const std::filesystem::path& path, const Runs& runs) {
  // A scenario that was not run has no version of PyTorch.
  const auto ran =
      std::find_if(runs.begin(), runs.end(), [](auto& run) { return !run.torch.empty(); });
  const model::Run& first = ran != runs.end() ? *ran : runs.front();
  const bool complete =
      std::all_of(runs.begin(), runs.end(), [](auto& run) { return run.complete; });
  const Json head = {{"format", report_format},
                     {"device", model::name_of(first.device)},
                     {"values", model::name_of(first.values)},
                     {"torch", first.torch},
                     {"complete", complete}};
  std::string text = dump(head);
  text.pop_back();
  write_file(path, [&](std::ostream& file) {
    file << text << ",\n \"runs\": " << dump(to_json(runs));
    const auto plainly = [](const auto& item) { return to_json(item); };
    write_findings(file, runs);
    if (complete && !first.shard) {
      write_list(file, "trials", runs, &model::Run::trials, plainly);
    } else {
      write_trials_with_evidence(file, runs);
    }
    write_list(file, "points", runs, &model::Run::points, plainly);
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
  read_json(path, report_kind, read, std::bind_front(&Lists::take, &lists));
  return runs;
}

}  // namespace oomfuzz::records
