// A program that dies of another error after its handler had the OOM.
#include <fmt/format.h>

#include <algorithm>

#include "model/wording.h"
#include "oracles/recovery/choice.h"
#include "oracles/recovery/mismatch.h"
#include "oracles/recovery/recovery.h"
#include "oracles/recovery/references.h"
#include "oracles/recovery/work.h"

namespace oomfuzz::oracles {
namespace {

using model::Outcome;
using model::Result;
using model::Scope;
using model::Severity;
using model::Trial;

bool any_result(const Trial& trial, const auto& holds) {
  return std::any_of(trial.aftermath.results.begin(), trial.aftermath.results.end(), holds);
}

// Only what the evidence bears out.
const char* cure_for(const model::Error& error, const Subject& subject) {
  const bool is_in_handler = any_result(subject.trial, [](const Result& each) {
    return each.raised && each.has_fault && each.depth == 0 && each.scope == Scope::statement;
  });
  if (error.type == "NameError" || error.type == "UnboundLocalError") {
    return is_in_handler ? " The handler uses a name that the try had not bound yet."
                         : " The failed work gave no value, and the program goes on as if it had: "
                           "do the work again, or leave out what needs it.";
  }
  if (error.message.find("a second time") != std::string::npos) {
    return " A backward frees its graph as it goes: zero the gradients, and repeat the forward "
           "too.";
  }
  if (subject.truth.phase == model::Phase::optimizer_step) {
    return " The optimizer is left half way: keep step() out of the try, or restore a snapshot.";
  }
  return "";
}

// A program's own `raise` is its policy if it comes wherever the fault lands.
bool is_policy(Inquiry& inquiry, const Subject& subject) {
  if (!subject.trial.aftermath.deliberate) return false;
  const model::Entry* entry = entry_of(inquiry, subject.handler, subject.nth);
  if (entry == nullptr || subject.trial.key.fault != model::Fault::once) return true;
  const Trial* reference =
      first_caught(inquiry, subject, entry->first, subject.nth - 1, [](const Trial&) {
        return true;
      }).found;
  return reference == nullptr || reference->outcome != Outcome::recovered;
}

// A program may fail now and then by itself, as when two ranks race to delete a file.
bool was_chance(const model::Error& error, const Trial& repeat) {
  if (!repeat.fired) return repeat.error && repeat.error->type == error.type;
  return repeat.outcome == Outcome::recovered || repeat.outcome == Outcome::raised;
}

// What the handler did on purpose, if that is what the program's own check objects to.
std::optional<model::Treatment> purpose_behind(const Guarded& guarded) {
  const Trial& trial = guarded.subject.trial;
  const auto& feeds = trial.aftermath.feeds;
  const bool is_in_later_call = !feeds.empty() && guarded.is_later_work(feeds.back()) &&
                                any_result(trial, [](const Result& it) {
                                  return it.raised && (!it.has_fault || it.scope == Scope::loop);
                                });
  auto treatment = guarded.work(guarded.feeds(), feeds).treatment;
  if (!treatment && !any_result(trial, [](auto& it) {
        return it.has_fault && it.depth == 0 && it.scope == Scope::call && it.came_back;
      })) {
    treatment = model::Treatment::dropped;
  }
  if (is_in_later_call || treatment == model::Treatment::redone) return std::nullopt;
  return treatment;
}

// A server that answers with an HTTP error has dealt with the OOM. If the client then fails, that
// is its own check of the answer.
bool has_returned_a_response(const Trial& trial) {
  return any_result(trial, [](const Result& it) {
    return it.has_fault && it.depth == 0 && it.scope == Scope::call &&
           counterpart({".status_code", model::Form::number}, it) != nullptr;
  });
}

// The errors of one finding, by the line that raised each.
using Lines = std::map<model::FindingKey, std::map<std::string, std::string>>;

void judge(Inquiry& inquiry, const Subject& subject, Lines& lines) {
  const Trial& trial = subject.trial;
  if (trial.outcome != Outcome::other_error || !trial.error || is_policy(inquiry, subject)) return;
  model::Error error = *trial.error;
  model::TrialKey key = trial.key;
  key.repeat = true;
  const Trial* repeat = inquiry.trial(key);
  if (repeat != nullptr && was_chance(error, *repeat)) {
    inquiry.ruling(trial).doubt = "the program dies of " + error.type + " now and then";
    return inquiry.note(fmt::format(
        "The program dies of {} now and then: a trial did, and its repeat did not, or did before "
        "the fault. The handler at {} is not blamed, though it may have a race.",
        error.type, model::without_folder(subject.handler.clause)));
  }
  constexpr std::size_t longest = 200;
  error.message = error.message.substr(
      0, std::min({error.message.find('\n'), error.message.find(". "), longest}));
  const model::LastError last = trial.aftermath.last_error.value_or(model::LastError{});
  const std::string what = fmt::format(
      "{}{}{}{}", error.type, last.line.empty() ? "" : " at " + model::without_folder(last.line),
      error.message.empty() ? "" : ": ", error.message);
  const auto find = [&](Severity severity, const std::string& text) {
    if (severity == Severity::error)
      lines[subject.key(model::Kind::secondary_error, error.type)].try_emplace(last.line, what);
    inquiry.find(subject.key(model::Kind::secondary_error, error.type), severity, &trial,
                 subject.opening() + text, trial.added ? -1 : 0);
  };
  if (last.own_check || has_returned_a_response(trial)) {
    const auto guarded = guarded_by(inquiry, subject);
    const auto purpose = guarded ? purpose_behind(*guarded) : std::nullopt;
    if (!purpose) {
      return find(Severity::error, fmt::format("the program's own check fails ({}).", what));
    }
    inquiry.ruling(trial).treatment = purpose;
    inquiry.ruling(trial).compared.insert(model::Aspect::ending);
    return find(Severity::note,
                fmt::format("the program's own check fails ({}). The handler {} the work on "
                            "purpose, and the check does not allow for that.",
                            what, name_of(*purpose)));
  }
  // With nothing left that could be done, what follows the handler's own call cannot but fail.
  const bool is_in_own_call =
      any_result(trial, [](const Result& each) { return each.raised && each.depth == 0; });
  const bool is_beyond_help = trial.added && model::lasts(trial.key.fault) && !is_in_own_call;
  find(is_beyond_help ? Severity::note : Severity::error,
       fmt::format("the program dies of another error ({}).{}", what, cure_for(error, subject)));
}

}  // namespace

void judge_secondary_errors(Inquiry& inquiry) {
  Lines lines;
  for (const Subject& subject : with_added_faults(inquiry))
    inquiry.is_cut_off(subject.trial, [&] { judge(inquiry, subject, lines); });
  for (const auto& [key, errors] : lines) {
    if (errors.size() < 2) continue;
    std::string list;
    for (const auto& [line, what] : errors) list += (list.empty() ? "" : "; ") + what;
    inquiry.note(
        "One finding stands for errors at several lines, which may be several bugs: " + list + '.');
  }
}

}  // namespace oomfuzz::oracles
