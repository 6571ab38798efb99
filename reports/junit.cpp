#include "reports/junit.h"

#include <fmt/format.h>

#include <map>
#include <pugixml.hpp>

#include "harness/model/wording.h"
#include "reports/example.h"
#include "reports/exit_status.h"
#include "reports/terminal.h"
#include "reports/text.h"

namespace oomfuzz::reports {
namespace {

using pugi::xml_node;

void set(xml_node node, const char* name, const std::string& value) {
  node.append_attribute(name) = printable(value).c_str();
}

void add_text(xml_node node, const std::string& text) { node.text() = printable(text).c_str(); }

class Suite {
 public:
  Suite(xml_node parent, std::string name)
      : node_(parent.append_child("testsuite")), name_(std::move(name)) {
    set(node_, "name", name_);
  }

  // `result` is "failure", "error" or "skipped", or null for a pass.
  void add(const std::string& name, const char* result = nullptr, const std::string& message = "",
           const std::string& text = "", double seconds = 0) {
    xml_node test = node_.append_child("testcase");
    set(test, "classname", "oomfuzz." + name_);
    set(test, "name", name);
    set(test, "time", fmt::format("{:.3f}", seconds));
    if (result != nullptr) set(test.append_child(result), "message", message);
    if (!text.empty())
      add_text(result != nullptr ? test.last_child() : test.append_child("system-out"), text);
  }

  void add_output(const std::string& text) { add_text(node_.append_child("system-out"), text); }

 private:
  xml_node node_;
  std::string name_;
};

std::string name_of_case(const model::FindingKey& key) {
  return fmt::format("{} ({}){}", title_of(key), key.cause,
                     key.handler ? " at " + *key.handler : "");
}

void add_run(xml_node parent, const model::Run& run, ExitStatus status) {
  Suite suite(parent, fmt::format("{} on {}", title_of(run), name_of(run.device)));
  std::map<model::Phase, std::pair<int, double>> fired;
  int missed = 0;
  for (const model::Trial& trial : run.trials) {
    if (trial.round > 0) continue;
    missed += !trial.fired && run.fault != model::Fault::none ? 1 : 0;
    if (!trial.fired || !trial.truth) continue;
    ++fired[trial.truth->phase].first;
    fired[trial.truth->phase].second += trial.seconds;
  }
  for (const model::Finding& finding : run.findings) {
    const bool is_error = finding.severity == model::Severity::error;
    suite.add(name_of_case(finding.key),
              !is_error       ? nullptr
              : finding.known ? "skipped"
                              : "failure",
              (finding.known ? "Known: " : "") + finding.message, render(run, finding));
  }
  for (const model::KnownFinding& known : run.gone) {
    suite.add(name_of_case(known.key),
              known.severity == model::Severity::error ? "failure" : nullptr, gone_text(known),
              gone_text(known));
  }
  for (const auto& [phase, count] : fired) {
    suite.add("faults fire in " + name_of(phase), nullptr, "", model::counted(count.first, "trial"),
              count.second);
  }
  if (missed > 0) {
    suite.add("faults that did not fire", "skipped",
              model::counted(missed, "trial") + " tested nothing");
  }
  if (run.problem || status == ExitStatus::nothing_tested) {
    suite.add("the sweep", status == ExitStatus::nothing_tested ? "error" : "skipped",
              run.problem.value_or("Another run broke off, or nothing was tested."));
  } else if (fired.empty()) {
    suite.add("the census");
  }
  suite.add_output(render(run));
}

void add_totals(xml_node node) {
  for (const auto& [name, query] : {std::pair("tests", ".//testcase"),
                                    {"failures", ".//failure"},
                                    {"errors", ".//error"},
                                    {"skipped", ".//skipped"}}) {
    if (name != std::string_view("skipped") || node.name() == std::string_view("testsuite")) {
      node.append_attribute(name) = node.select_nodes(query).size();
    }
  }
  set(node, "time",
      fmt::format("{:.3f}", pugi::xpath_query("sum(.//testcase/@time)").evaluate_number(node)));
}

}  // namespace

void write_junit(std::ostream& file, const std::vector<model::Run>& runs) {
  pugi::xml_document document;
  xml_node declaration = document.append_child(pugi::node_declaration);
  set(declaration, "version", "1.0");
  set(declaration, "encoding", "UTF-8");
  xml_node root = document.append_child("testsuites");
  set(root, "name", "oomfuzz");
  const ExitStatus status = conclude(runs).status;
  for (const model::Run& run : runs) add_run(root, run, status);
  for (const xml_node suite : root.children()) add_totals(suite);
  add_totals(root);
  document.save(file, "  ");
}

}  // namespace oomfuzz::reports
