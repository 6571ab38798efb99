#include "oracles/verdict.h"

#include <algorithm>

#include "oracles/coverage.h"
#include "oracles/replay.h"

namespace oomfuzz::oracles {
namespace {

using model::ExitStatus;
using model::HandlerStatus;
using model::Judgement;
using model::Outcome;
using model::Run;
using model::Severity;
using model::Trial;
using model::Verdict;

bool any(const auto& items, const auto& holds) {
  return std::any_of(items.begin(), items.end(), holds);
}

Verdict verdict_of(const Run& run, const Judgement& judgement) {
  const auto& trials = run.evidence.trials;
  if (!run.evidence.complete) return Verdict::incomplete;
  if (any(judgement.findings,
          [](auto& it) { return it.severity == Severity::error && !it.known; }) ||
      any(judgement.gone, [](auto& it) { return it.severity == Severity::error; })) {
    return Verdict::failed;
  }
  const bool fired = any(trials, [](const Trial& it) { return it.is_planned() && it.fired; });
  if (judgement.problem || (run.spec.injects() && !fired)) return Verdict::nothing_tested;
  if (!run.spec.injects()) return Verdict::done;
  if (any(judgement.handlers, [](auto& it) { return it.why.has_value(); }))
    return Verdict::not_judged;
  const bool judged_tool = any(trials, [](const Trial& it) {
    return it.attribution &&
           (it.attribution->failure || (it.attribution->asked && it.attribution->attached));
  });
  return judged_tool || any(judgement.handlers, [](auto& it) { return it.tried > 0; })
             ? Verdict::passed
             : Verdict::no_handler;
}

Verdict verdict_of(const model::Runs& runs) {
  const auto has = [&](Verdict verdict) {
    return any(runs, [&](const Run& run) { return run.judgement.verdict == verdict; });
  };
  for (const Verdict verdict : {Verdict::incomplete, Verdict::failed, Verdict::not_judged,
                                Verdict::passed, Verdict::no_handler}) {
    if (has(verdict)) return verdict;
  }
  // A run that asks for no fault does not vouch for one that does.
  const bool injects = any(runs, [](const Run& run) { return run.spec.injects(); });
  return has(Verdict::done) && !injects ? Verdict::done : Verdict::nothing_tested;
}

// With several ranks to fail, it is enough that one of them gets there.
bool has_unreached_handler(const model::Runs& runs) {
  std::map<std::pair<std::string, int>, bool> unreached;
  for (const Run& run : runs) {
    for (const model::Coverage& handler : run.judgement.handlers) {
      unreached.try_emplace({handler.file, handler.line}, true).first->second &=
          handler.status == HandlerStatus::not_reached;
    }
  }
  return any(unreached, [](auto& each) { return each.second; });
}

// Beside runs that did test something. One that merely has nothing to fail does not count.
bool is_untested(const Run& run) {
  const model::Evidence& evidence = run.evidence;
  if (evidence.out_of_time && evidence.trials.empty()) return true;
  return run.judgement.verdict == Verdict::nothing_tested && !run.spec.program.scenario &&
         (evidence.torch.empty() || !evidence.trials.empty());
}

ExitStatus status_of(Verdict verdict, const model::Runs& runs) {
  if (verdict == Verdict::failed) return ExitStatus::findings;
  const bool falls_short = verdict == Verdict::not_judged || verdict == Verdict::no_handler ||
                           has_unreached_handler(runs) || any(runs, is_untested);
  const bool refused = verdict == Verdict::incomplete || verdict == Verdict::nothing_tested ||
                       (falls_short && runs.front().spec.require_judged);
  return refused ? ExitStatus::nothing_tested : ExitStatus::passed;
}

model::Survival survival_of(const Run& run, const Judgement& judgement) {
  std::set<std::optional<std::int64_t>> reported;  // an error there is a finding already
  for (const model::Finding& finding : judgement.findings) {
    for (const std::size_t place : finding.trials) {
      if (finding.severity == Severity::error) reported.insert(run.evidence.trials[place].key.nth);
    }
  }
  model::Survival survival;
  const auto add = [&](std::optional<model::Gap>& gap, const Trial& trial) {
    if (!gap) gap = {.replay = replay_command(run, {.trials = {run.place_of(trial)}})};
    gap->trials.push_back(run.place_of(trial));
  };
  for (const Trial& trial : run.evidence.trials) {
    if (!trial.is_planned()) continue;
    // While memory stays short, giving up is all that a handler can do.
    const bool may_give_up = trial.handler && model::comes_again(trial.key.fault);
    const bool dies_later =
        trial.outcome == Outcome::other_error && !reported.contains(trial.key.nth);
    if (!trial.fired) {
      add(survival.missed, trial);
    } else if ((trial.outcome == Outcome::raised || dies_later) && !may_give_up) {
      add(survival.escaped, trial);
    } else {
      survival.handled |= trial.handler.has_value();
    }
  }
  survival.survives = judgement.verdict > Verdict::nothing_tested && survival.handled &&
                      !survival.escaped && !survival.missed;
  return survival;
}

}  // namespace

void give_verdict(const Run& run, Judgement& judgement) {
  judgement.verdict = verdict_of(run, judgement);
  judgement.survival = survival_of(run, judgement);
}

model::Runs reopened(model::Runs runs) {
  for (Run& run : runs) {
    const bool has_no_table = run.evidence.complete && run.judgement.verdict == Verdict::incomplete;
    if (has_no_table) cover_from_trials(run, run.judgement);
    give_verdict(run, run.judgement);
  }
  return runs;
}

model::Report conclude(model::Runs runs) {
  const Verdict verdict = verdict_of(runs);
  const ExitStatus status = status_of(verdict, runs);
  return {std::move(runs), verdict, status};
}

}  // namespace oomfuzz::oracles
