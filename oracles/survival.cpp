#include "oracles/survival.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "harness/model/wording.h"

namespace oomfuzz::oracles {
namespace {

using model::Kind;
using model::Outcome;
using Deaths = std::map<model::FindingKey, std::vector<std::size_t>>;

bool died(const model::Trial& trial) {
  // A tool that died inside one of its own functions is the attribution oracle's finding.
  if (!trial.fired || (trial.attribution && trial.attribution->failure)) return false;
  return trial.outcome == Outcome::crashed || trial.outcome == Outcome::hung;
}

Deaths deaths_by_tool(const model::Run& run) {
  Deaths deaths;
  for (std::size_t index = 0; index < run.trials.size(); ++index) {
    const model::Trial& trial = run.trials[index];
    if (trial.round > 0) continue;
    if (!trial.fired && trial.outcome && trial.key.tool) {
      deaths[{Kind::tool_error, trial.key.tool, "breaks_program"}].push_back(index);
    }
    if (!died(trial)) continue;
    const Kind kind = trial.outcome == Outcome::hung ? Kind::hang : Kind::crash;
    deaths[{kind, trial.key.tool, trial.signal.value_or("timeout")}].push_back(index);
  }
  return deaths;
}

model::TrialKey without_tool(model::TrialKey key) {
  key.tool.reset();
  return key;
}

bool survives_without_tool(const model::Run& run, const model::Trial& trial) {
  return std::any_of(run.trials.begin(), run.trials.end(), [&](const model::Trial& other) {
    if (other.key != without_tool(trial.key)) return false;
    return trial.fired ? other.fired && !died(other) : other.fired || !other.outcome;
  });
}

std::string message_for(const model::FindingKey& key, const model::Trial& example) {
  if (key.kind == Kind::tool_error) {
    return fmt::format(
        "With {} attached the program fails before any fault ({}). Without it, it does not.",
        key.tool.value_or(""), model::how_it_ended(example));
  }
  const std::string place = model::in_words(example.truth.value_or(model::Truth{}));
  std::string message =
      key.kind == Kind::crash
          ? fmt::format("The program died of {} after an OOM in {}.", key.cause, place)
          : fmt::format(
                "The program had not ended at the timeout, after an OOM in {}. If it is "
                "only slow, raise --timeout.",
                place);
  if (key.tool) message += fmt::format(" Without {} it does not.", *key.tool);
  return message;
}

}  // namespace

std::vector<model::TrialKey> ask_for_survival(const model::Run& run) {
  std::vector<model::TrialKey> keys;
  for (const auto& [key, trials] : deaths_by_tool(run)) {
    if (key.tool) keys.push_back(without_tool(run.trials[trials.front()].key));
  }
  return keys;
}

std::vector<model::Finding> judge_survival(const model::Run& run) {
  Deaths by_cause;
  for (const auto& [seen, trials] : deaths_by_tool(run)) {
    model::FindingKey key = seen;
    if (!survives_without_tool(run, run.trials[trials.front()])) key.tool.reset();
    if (key.kind == Kind::tool_error && !key.tool) continue;
    by_cause[key].insert(by_cause[key].end(), trials.begin(), trials.end());
  }
  std::vector<model::Finding> findings;
  for (const auto& [key, trials] : by_cause) {
    findings.push_back(
        {.key = key, .message = message_for(key, run.trials[trials.front()]), .trials = trials});
  }
  return findings;
}

}  // namespace oomfuzz::oracles
