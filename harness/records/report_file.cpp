#include "harness/records/report_file.h"

#include <algorithm>

#include "harness/records/files.h"
#include "harness/records/members.h"

namespace oomfuzz::records {

constexpr int report_format = 1;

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
  visit("readings", run.readings);
  visit("gone", run.gone);
}

namespace {

using Runs = std::vector<model::Run>;

// One item a line.
template <typename T>
std::string list_of(const Runs& runs, std::vector<T> model::Run::*items) {
  std::vector<Json> findings;
  std::string text;
  const auto add = [&](const Json& json) {
    text += (text.empty() ? "\n  " : ",\n  ") + dump(json);
  };
  for (std::size_t run = 0; run < runs.size(); ++run) {
    for (const T& item : runs[run].*items) {
      Json json = to_json(item);
      json["run"] = run;
      if constexpr (std::is_same_v<T, model::Finding>) {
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
  return "[" + text + "]";
}

template <typename T>
void read_list(const Json& report, const char* key, Runs& runs, std::vector<T> model::Run::*items) {
  std::vector<T> all;
  Reader{report}(key, all);
  for (std::size_t i = 0; i < all.size(); ++i) {
    std::size_t run = 0;
    Reader{report[key][i]}("run", run);
    if (run >= runs.size()) throw std::runtime_error(std::string(key) + ": no such run");
    (runs[run].*items).push_back(std::move(all[i]));
  }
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
  text += ",\n \"runs\": " + dump(to_json(runs));
  text += ",\n \"findings\": " + list_of(runs, &model::Run::findings);
  text += ",\n \"trials\": " + list_of(runs, &model::Run::trials);
  text += ",\n \"points\": " + list_of(runs, &model::Run::points);
  write_file(path, text + "}\n");
}

Runs read_report(const std::filesystem::path& path) {
  Runs runs;
  read_json(path, "report", [&](const Json& json) {
    check_format(json, report_format);
    Reader{json}("runs", runs);
    read_list(json, "points", runs, &model::Run::points);
    read_list(json, "trials", runs, &model::Run::trials);
    read_list(json, "findings", runs, &model::Run::findings);
  });
  return runs;
}

}  // namespace oomfuzz::records
