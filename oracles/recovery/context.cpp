// A setting is stale if the entry had changed it when the error came, the clean run changes it
// back, and the trial never does. What a handler itself turns on is its policy.
#include <fmt/format.h>

#include <algorithm>

#include "oracles/recovery/choice.h"
#include "oracles/recovery/recovery.h"
#include "oracles/recovery/subject.h"

namespace oomfuzz::oracles {
namespace {

using model::Context;
using model::Observation;

constexpr const char* train_mode = "train mode";

bool holds(const Context& context, const std::string& fact) {
  return std::count(context.begin(), context.end(), fact) > 0;
}

std::string topic_of(const std::string& fact) { return fact.substr(0, fact.find(':')); }

// Those of the same kind as `seen`, where the clean run has any.
std::vector<const Context*> usual_contexts(const model::Control& survey, const model::Entry& entry,
                                           const Observation& seen) {
  std::vector<const Context*> usual{&entry.at_entry};
  if (entry.at_exit) usual.push_back(&*entry.at_exit);
  const auto& all = survey.aftermath.observations;
  const bool has_exit = !all.empty() && all.back().at_exit;
  for (const Observation& each : all) {
    if (each.at_exit == (seen.at_exit && has_exit)) usual.push_back(&each.context);
  }
  return usual;
}

// Only a setting that something was run under.
const Observation* last_that_matters(const model::Trial& trial) {
  const auto& observations = trial.aftermath.observations;
  for (auto each = observations.rbegin(); each != observations.rend(); ++each) {
    if (!each->at_exit) return &*each;
  }
  return !observations.empty() && trial.aftermath.retried ? &observations.back() : nullptr;
}

}  // namespace

void judge_context(Inquiry& inquiry) {
  if (inquiry.run().spec.fault != model::Fault::once) return;
  for (const Subject& subject : subjects_of(inquiry)) {
    const model::Entry* entry = entry_of(inquiry, subject.handler, subject.nth);
    const Observation* after = last_that_matters(subject.trial);
    const auto& at_handler = subject.trial.aftermath.at_handler;
    if (entry == nullptr || after == nullptr || !at_handler) continue;
    inquiry.ruling(subject.trial).compared.insert(model::Aspect::context);
    const auto usual =
        usual_contexts(*inquiry.control({.survey = subject.handler.statement()}), *entry, *after);
    const auto usually = [&](const std::string& fact) {
      return std::count_if(usual.begin(), usual.end(),
                           [&](auto* each) { return holds(*each, fact); });
    };
    std::set<std::string> topics;
    const auto report = [&](const std::string& fact, const char* how) {
      const std::string topic = topic_of(fact);
      // Whatever follows a last evaluation may well want eval mode.
      if ((topic == "eval mode" && after->at_exit && *how == '\0') || !topics.insert(topic).second)
        return;
      inquiry.find(
          subject.key(model::Kind::stale_context, topic), model::Severity::error, &subject.trial,
          topic == train_mode
              ? fmt::format(
                    "{}a model runs in train mode, which it never does in the clean run: {}. Call "
                    "eval() outside the try.",
                    subject.opening(), fact.substr(topic.size() + 2))
              : fmt::format("{}a change inside the try is never undone ({}: {}{}), as it is in the "
                            "clean run. "
                            "Make the change in a with block, or undo it in a finally block.",
                            subject.opening(), topic, how, fact.substr(topic.size() + 2)));
    };
    const bool is_inference = inquiry.run().evidence.steps == 0 && !entry->feeds_backward;
    for (const std::string& fact : after->context) {
      const std::string topic = topic_of(fact);
      // It may be switched on just before the try, and off again at its end. A handler may well
      // leave a model where and as it was.
      const bool is_from_before = holds(entry->at_entry, fact) && entry->at_exit &&
                                  (topic == "hooks" || topic == "requires_grad");
      // The try may have ended before its eval(), with a model that had not run yet.
      const bool was_there = topic == train_mode
                                 ? is_inference && !subject.trial.aftermath.feeds.empty()
                                 : holds(*at_handler, fact);
      if (was_there && usually(fact) == (is_from_before ? 1 : 0)) report(fact, "");
    }
    // In a program that never trains, the exit is the only time to look.
    const bool has_run_since =
        inquiry.run().evidence.steps == 0 && subject.trial.aftermath.feeds.size() > 1;
    for (const std::string& fact : entry->at_entry) {
      if (topic_of(fact) != train_mode && usually(fact) == std::ssize(usual) &&
          !holds(*at_handler, fact) && !holds(after->context, fact) &&
          (!after->at_exit || has_run_since)) {
        report(fact, "it is no longer so that ");
      }
    }
  }
}

}  // namespace oomfuzz::oracles
