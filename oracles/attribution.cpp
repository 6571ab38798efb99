#include "oracles/attribution.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "harness/model/wording.h"
#include "oracles/verdict.h"

namespace oomfuzz::oracles {
namespace {

using model::Activity;
using model::Kind;
using model::Verdict;

struct Diagnosis {
  Kind kind = Kind::misattribution;
  std::string cause;
  std::string message;
};

// One trial in which a tool was read.
struct Evidence {
  const model::Run& run;
  const model::Trial& trial;
  const model::Truth& truth;
  const model::Attribution& attribution;
  const std::string& tool;
};

// Whether the tool still knew the place at the fault. Bare `raw` text can only be seen to differ.
bool knew_better(const Evidence& seen, const model::Answer& at_fault) {
  if (at_fault.fields.empty()) return at_fault.raw && at_fault.raw != seen.attribution.answer.raw;
  const Verdict verdict = compare(at_fault, seen.trial, seen.run).verdict;
  return verdict == Verdict::exact || verdict == Verdict::near;
}

// Why the answer at the catch is worse than the one at the fault, if it is.
std::optional<Diagnosis> explain_loss(const Evidence& seen, Kind kind) {
  const model::Attribution& attribution = seen.attribution;
  const auto& at_fault = attribution.on_failing_thread;
  if (!at_fault || !knew_better(seen, *at_fault)) return std::nullopt;
  const auto& witness = attribution.on_witness_thread;
  if (!attribution.caught_on_failing_thread && witness && witness != at_fault) {
    return Diagnosis{
        kind, "thread_local",
        fmt::format("{}'s state is thread-local. On the {} thread, where the allocation failed, it "
                    "held {}; on the thread that caught the error it held {}.",
                    seen.tool, model::name_of(seen.truth.thread), model::in_words(*at_fault),
                    model::in_words(attribution.answer))};
  }
  return Diagnosis{
      kind, "lost_before_catch",
      fmt::format("{} held {} when the allocation failed, but {} by the time the "
                  "error was caught.",
                  seen.tool, model::in_words(*at_fault), model::in_words(attribution.answer))};
}

Diagnosis explain_wrong(const Evidence& seen) {
  if (auto loss = explain_loss(seen, Kind::misattribution)) return *loss;
  const model::Attribution& attribution = seen.attribution;
  const std::string field = compare(attribution.answer, seen.trial, seen.run).false_field;
  std::string message = fmt::format(
      "{} names the wrong {}: it said {} for an OOM in {}, where the {} was {}.", seen.tool, field,
      model::in_words(attribution.answer), model::name_of(seen.truth.phase), field,
      model::in_words(model::fields_of(seen.truth).at(field)));
  if (field == "phase") {
    message = fmt::format("{} names the wrong phase: it said {} for an OOM in {}.", seen.tool,
                          model::in_words(attribution.answer), model::name_of(seen.truth.phase));
  }
  if (attribution.on_failing_thread) {
    message += fmt::format(" On the failing thread, at the fault, it held {}: no better.",
                           model::in_words(*attribution.on_failing_thread));
  } else if (!attribution.caught_on_failing_thread) {
    message +=
        " The error was caught on another thread; give the tool a peek() to learn whether "
        "that is the cause.";
  }
  return {Kind::misattribution, "wrong_" + field, message};
}

Diagnosis explain_silence(const Evidence& seen) {
  if (!seen.attribution.attached) {
    return {Kind::silent_tool, "not_attached",
            fmt::format("{} said nothing: the OOM came before any model's first forward, which is "
                        "when a tool is attached.",
                        seen.tool)};
  }
  if (auto loss = explain_loss(seen, Kind::silent_tool)) return *loss;
  return {Kind::silent_tool, "no_answer",
          fmt::format("{} named no place for an OOM in {}.", seen.tool,
                      model::name_of(seen.truth.phase))};
}

std::optional<Diagnosis> diagnose(const Evidence& seen) {
  const model::Attribution& attribution = seen.attribution;
  if (attribution.failure) {
    const std::string& failure = *attribution.failure;
    // Up to the colon it names the function and the exception's type; the rest may vary.
    return Diagnosis{Kind::tool_error, failure.substr(0, failure.find(':')),
                     fmt::format("{}'s {}", seen.tool, failure)};
  }
  if (attribution.verdict == Verdict::wrong) return explain_wrong(seen);
  if (attribution.verdict == Verdict::silent && attribution.asked) return explain_silence(seen);
  return std::nullopt;
}

struct Group {
  model::Finding finding;
  bool in_hook = false;
  bool in_op = false;
};

// A fault inside a hook is the one that people doubt, so it becomes the example.
void add(Group& group, std::size_t index, Activity activity, std::string message) {
  auto& trials = group.finding.trials;
  const bool hook = activity == Activity::tensor_hook || activity == Activity::module_hook;
  const bool is_example = trials.empty() || (hook && !group.in_hook);
  trials.insert(is_example ? trials.begin() : trials.end(), index);
  if (is_example) group.finding.message = std::move(message);
  group.in_hook |= hook;
  group.in_op |= activity == Activity::op;
}

}  // namespace

std::vector<model::Finding> judge_attribution(const model::Run& run) {
  std::map<model::FindingKey, Group> groups;
  for (std::size_t index = 0; index < run.trials.size(); ++index) {
    const model::Trial& trial = run.trials[index];
    if (!trial.attribution || !trial.truth || !trial.key.tool) continue;
    auto diagnosis = diagnose({run, trial, *trial.truth, *trial.attribution, *trial.key.tool});
    if (!diagnosis) continue;
    model::FindingKey key{diagnosis->kind, trial.key.tool, diagnosis->cause};
    if (key.kind != Kind::tool_error) key.phase = trial.truth->phase;
    add(groups[key], index, trial.truth->activity, std::move(diagnosis->message));
  }

  std::vector<model::Finding> findings;
  for (auto& [key, group] : groups) {
    group.finding.key = key;
    if (key.kind == Kind::silent_tool) group.finding.severity = model::Severity::note;
    if (key.kind == Kind::misattribution && group.in_hook && group.in_op) {
      group.finding.message +=
          " The same happens inside a hook and at ordinary points, so the "
          "hook is not the cause.";
    }
    findings.push_back(std::move(group.finding));
  }
  return findings;
}

}  // namespace oomfuzz::oracles
