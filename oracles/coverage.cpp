#include "oracles/coverage.h"

#include <algorithm>

#include "model/wording.h"
#include "oracles/recovery/choice.h"
#include "oracles/recovery/subject.h"

namespace oomfuzz::oracles {
namespace {

using model::Aspect;
using model::Coverage;
using model::Handler;
using model::HandlerStatus;
using model::Outcome;
using model::Treatment;
using model::Trial;

constexpr const char* from_older_release =
    "its trials are from a release that saved too little to tell";

// Whose doing the rest of a trial was.
std::optional<Handler> statement_of(const Trial& trial) {
  if (!trial.fired) return std::nullopt;
  if (const Handler* handler = handler_of(trial)) return handler->statement();
  // The program saw the error and went on, in code that has no source file.
  if (trial.outcome == Outcome::recovered && trial.error) return Handler{"unknown"};
  return std::nullopt;
}

// What is known of one trial, or of all those at one point.
struct Standing {
  std::optional<std::string> why_not;
  std::optional<Treatment> treatment;
  std::set<Aspect> compared;
  bool failed = false;
};

Standing standing_of(const Trial& trial, const Ruling& ruling) {
  const model::Aftermath& seen = trial.aftermath;
  Standing standing{.treatment = ruling.treatment, .compared = ruling.compared};
  if (seen.checked) standing.compared.insert(Aspect::check);
  const bool gives_up = trial.outcome == Outcome::raised || seen.deliberate;
  if (!seen.watched_files || (!seen.watched_results && (seen.written || !ruling.treatment))) {
    standing.why_not = from_older_release;
  } else if (ruling.doubt) {
    standing.why_not = ruling.doubt;
  } else if (handler_of(trial) == nullptr) {
    standing.why_not = "its source cannot be read";
  } else if (gives_up) {
    // To hand the error on is honest. What it wrote before that has been judged.
    standing.treatment = Treatment::dropped;
    standing.compared.insert(Aspect::ending);
  } else if (!ruling.treatment && !(seen.checked && trial.outcome == Outcome::recovered)) {
    standing.why_not = ruling.why_not.value_or(
        trial.outcome == Outcome::recovered ? "without the tool, the same fault does not reach it"
                                            : "the program does not come to a good end");
  }
  return standing;
}

class Table {
 public:
  Table(const model::Run& run, const model::Judgement& judgement) {
    for (const model::Finding& finding : judgement.findings) {
      if (finding.severity != model::Severity::error || finding.key.tool) continue;
      if (finding.key.handler) blamed_.insert(*finding.key.handler);
      for (const std::size_t place : finding.trials) {
        const Trial& trial = run.evidence.trials.at(place);
        errors_[&trial].insert(aspect_of(finding.key));
        if (trial.handler) blamed_.insert(trial.handler->id);
      }
    }
  }

  // `judged` is the trial at the same point that the oracles looked at.
  Standing add(const Handler& handler, const Trial& judged, Standing standing) {
    if (const auto shown = errors_.find(&judged); shown != errors_.end()) {
      standing = {.compared = standing.compared, .failed = true};
      standing.compared.insert(shown->second.begin(), shown->second.end());
    }
    Standing& point = points_[handler][judged.key.nth.value_or(0)];
    if (!point.why_not) point.why_not = standing.why_not;
    if (!point.treatment) point.treatment = standing.treatment;
    point.compared.insert(standing.compared.begin(), standing.compared.end());
    point.failed |= standing.failed;
    return standing;
  }

  [[nodiscard]] bool has(const Handler& handler) const { return points_.contains(handler); }

  // `points_of` counts the census's points inside a handler.
  std::vector<Coverage> rows(const auto& points_of) const {
    std::vector<Coverage> rows;
    for (const auto& [handler, points] : points_) {
      Coverage row{handler.id,
                   handler.file,
                   handler.line,
                   HandlerStatus::passed,
                   std::max(points_of(handler), std::ssize(points)),
                   std::ssize(points)};
      std::map<std::string, int> reasons;
      for (const auto& [nth, point] : points) {
        row.compared.insert(point.compared.begin(), point.compared.end());
        if (point.why_not) {
          ++reasons[*point.why_not];
          continue;
        }
        ++row.judged;
        if (!point.failed && point.treatment) ++row.outcomes[*point.treatment];
      }
      if (!reasons.empty()) {
        row.why = std::max_element(reasons.begin(), reasons.end(), [](auto& a, auto& b) {
                    return a.second < b.second;
                  })->first;
        row.status = HandlerStatus::not_judged;
      }
      if (blamed_.contains(handler.id)) row.status = HandlerStatus::failed;
      rows.push_back(std::move(row));
    }
    return rows;
  }

 private:
  static Aspect aspect_of(const model::FindingKey& key) {
    switch (key.kind) {
      case model::Kind::wrong_state:
        return key.cause == "check" ? Aspect::check : Aspect::updates;
      case model::Kind::wrong_result:
        return key.cause == "checkpoint" ? Aspect::files : Aspect::results;
      case model::Kind::leak:
        return Aspect::memory;
      case model::Kind::stale_context:
        return Aspect::context;
      case model::Kind::rank_divergence:
        return Aspect::ranks;
      default:
        return Aspect::ending;
    }
  }

  std::map<const Trial*, std::set<Aspect>> errors_;
  std::set<std::string> blamed_;
  std::map<Handler, std::map<std::int64_t, Standing>> points_;
};

std::int64_t points_inside(Inquiry& inquiry, const Handler& handler) {
  const model::Control* survey =
      handler.file.empty() ? nullptr : inquiry.control({.survey = handler});
  if (survey == nullptr) return 0;
  std::int64_t count = 0;
  std::int64_t counted_to = 0;  // entries come in the order in which they began, and may nest
  for (const model::Entry& entry : survey->entries) {
    const std::int64_t last = std::min(entry.last, std::ssize(inquiry.run().evidence.points));
    count += std::max<std::int64_t>(last - std::max(counted_to, entry.first - 1), 0);
    counted_to = std::max(counted_to, last);
  }
  return count;
}

void add_unreached(const model::Run& run, model::Judgement& judgement) {
  std::vector<Coverage>& rows = judgement.handlers;
  std::set<Handler> statements;
  std::set<std::string> clauses;  // in a context manager, the statement is the caller's `with`
  const auto meet = [&](const Handler& handler) {
    statements.insert(handler.statement());
    clauses.insert(handler.clause);
  };
  for (const Trial& trial : run.evidence.trials) {
    if (trial.handler) meet(*trial.handler);
    std::for_each(trial.aftermath.met.begin(), trial.aftermath.met.end(), meet);
  }
  for (const Handler& own : run.evidence.own_handlers) {
    if (statements.contains(own.statement()) || clauses.contains(own.clause)) continue;
    rows.push_back({own.id, own.file, own.line, HandlerStatus::not_reached});
  }
  // One that every OOM gets past has failed, though none has reached it.
  for (Coverage& row : rows) {
    for (const model::Finding& finding : judgement.findings) {
      if (finding.severity == model::Severity::error && !finding.key.tool &&
          finding.key.handler == row.id)
        row.status = HandlerStatus::failed;
    }
  }
}

}  // namespace

void cover(Inquiry& inquiry, model::Judgement& judgement) {
  const model::Run& run = inquiry.run();
  if (!run.spec.injects()) return;
  Table table(run, judgement);
  std::set<const Trial*> unjudged;
  std::set<const Trial*> subjects;
  for (const Subject& subject : handled_points(inquiry)) subjects.insert(&subject.trial);
  for (const Trial& trial : run.evidence.trials) {
    const auto handler = statement_of(trial);
    if (!handler || !(trial.is_planned() || subjects.contains(&trial))) continue;
    const Trial* bare = inquiry.known(without_tool(trial.key));
    const Trial& judged = bare != nullptr && handler_of(*bare) != nullptr ? *bare : trial;
    Ruling ruling = inquiry.ruling(judged);
    // The ranks' oracle looks at the planned trial, which may have a tool.
    if (!ruling.doubt) ruling.doubt = inquiry.ruling(trial).doubt;
    if (bare == nullptr) ruling.why_not = awaited;
    const Standing standing = table.add(*handler, judged, standing_of(judged, ruling));
    if (standing.why_not && judged.outcome == Outcome::recovered &&
        judged.key.fault == model::Fault::once) {
      unjudged.insert(&judged);
    }
  }
  // One that is reached only by a second fault has a row if it is to blame.
  for (const model::Finding& finding : judgement.findings) {
    if (finding.severity != model::Severity::error || finding.key.tool || finding.trials.empty())
      continue;
    const Trial& trial = run.evidence.trials.at(finding.trials.front());
    if (const auto handler = statement_of(trial); handler && !table.has(*handler))
      table.add(*handler, trial, {});
  }
  judgement.handlers =
      table.rows([&](const Handler& each) { return points_inside(inquiry, each); });
  judgement.unjudged = static_cast<int>(unjudged.size());
  add_unreached(run, judgement);
}

void cover_from_trials(const model::Run& run, model::Judgement& judgement) {
  if (!run.spec.injects()) return;
  Table table(run, judgement);
  for (const Trial& trial : run.evidence.trials) {
    if (const auto handler = trial.is_planned() ? statement_of(trial) : std::nullopt) {
      table.add(*handler, trial, {from_older_release});
    }
  }
  judgement.handlers = table.rows([](const Handler&) { return std::int64_t{0}; });
}

}  // namespace oomfuzz::oracles
