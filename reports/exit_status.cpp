#include "reports/exit_status.h"

#include <fmt/format.h>

#include "harness/model/wording.h"

namespace oomfuzz::reports {
namespace {

using model::counted;

struct Totals {
  int fired = 0;
  int missed = 0;
  int fresh = 0;
  int known = 0;
  int gone = 0;
  bool complete = true;
  bool asked = false;     // for a fault, by any run
  bool injected = false;  // one that was asked for fired
  bool observed = false;  // a run that asked for none took place

  void add(const model::Run& run) {
    const bool injects = !run.dry_run && run.fault != model::Fault::none;
    for (const model::Trial& trial : run.trials) {
      if (trial.round > 0) continue;
      fired += trial.fired ? 1 : 0;
      injected |= injects && trial.fired && !run.problem;
      missed += injects && !trial.fired ? 1 : 0;
    }
    for (const model::Finding& finding : run.findings) {
      if (finding.severity == model::Severity::error) ++(finding.known ? known : fresh);
    }
    for (const auto& entry : run.gone) gone += entry.severity == model::Severity::error ? 1 : 0;
    complete &= run.complete;
    asked |= injects;
    observed |= !injects && !run.problem;
  }
};

}  // namespace

Conclusion conclude(const std::vector<model::Run>& runs) {
  Totals totals;
  for (const model::Run& run : runs) totals.add(run);
  if (!totals.complete) return {ExitStatus::nothing_tested, "INCOMPLETE: the sweep broke off."};
  if (totals.fresh + totals.gone == 0) {
    if (!(totals.asked ? totals.injected : totals.observed))
      return {ExitStatus::nothing_tested, "NOTHING WAS TESTED."};
    if (totals.fired == 0)
      return {ExitStatus::passed, "DONE: no fault was asked for, and none fired."};
  }

  std::string line = counted(totals.fired, "fault") + " fired";
  if (totals.missed > 0) line += fmt::format(" and {} did not", totals.missed);
  line += totals.fresh > 0 ? ", " + counted(totals.fresh, "new error") : ", no new error";
  if (totals.known > 0) line += fmt::format(", {} known", totals.known);
  if (totals.gone > 0) line += ", " + counted(totals.gone, "known error") + " gone";
  if (totals.fresh + totals.gone > 0) return {ExitStatus::findings, "FAILED: " + line + "."};
  return {ExitStatus::passed, "PASSED: " + line + "."};
}

}  // namespace oomfuzz::reports
