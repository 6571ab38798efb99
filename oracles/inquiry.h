// An oracle's view of a run. Looking up a trial or a control that has not been run asks for it: the
// sweep runs what was asked for and judges again, until nothing is missing.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "model/run.h"

namespace oomfuzz::oracles {

// Where the trials of one handler can be seen to have rejoined the run with no fault.
struct Reunion {
  std::set<std::string> places;  // of the scopes whose results have been enough to judge a trial
  std::set<std::string> files;   // the names of those that hold results
};
using Reunions = std::map<model::Handler, Reunion>;

struct Wanted {
  std::set<model::TrialKey> trials;
  std::set<model::ControlKey> controls;
  Reunions reunions;  // for the handlers that have passed so far

  [[nodiscard]] bool empty() const { return trials.empty() && controls.empty(); }
};

// What the oracles could say of one trial's recovery, besides their findings.
struct Ruling {
  std::set<model::Aspect> compared;
  // Set once its updates or its results are known to be right or wrong.
  std::optional<model::Treatment> treatment;
  std::optional<std::string> why_not;  // they are not; a user's check can make up for that
  std::optional<std::string> doubt;    // something that no check can make up for
  // Its work ends in no update, so that only its results can earn it a pass.
  bool needs_results = false;
  bool state_agrees = false;  // even so
  bool holds_much = false;    // of the failed attempt, in variables, at the retry
};

constexpr const char* awaited = "the sweep ended before the runs to compare with were made";

class Inquiry {
 public:
  explicit Inquiry(const model::Run& run);

  [[nodiscard]] const model::Run& run() const { return run_; }

  // Null until it has been run.
  const model::Trial* trial(const model::TrialKey& key);
  const model::Control* control(const model::ControlKey& key);
  // Without asking for it.
  [[nodiscard]] const model::Trial* known(const model::TrialKey& key) const;

  // Calls `judge`. True if that has asked for a run which the budget has left no time for, and the
  // trial then counts as not judged.
  bool is_cut_off(const model::Trial& trial, const auto& judge) {
    const int before = misses_;
    judge();
    if (misses_ == before || !run_.evidence.out_of_time) return false;
    ruling(trial).doubt = awaited;
    return true;
  }

  // Trials with the same key make one finding. The one of highest `weight`, or else the first,
  // gives the message and is replayed, and an error goes before any note. `trial` is null for what
  // shows with no fault.
  void find(const model::FindingKey& key, model::Severity severity, const model::Trial* trial,
            std::string message, double weight = 0);
  // Adds to the extent of a finding that has been found.
  void extend(const model::FindingKey& key, std::string way);
  // Whether it has an error already, which a second would only repeat.
  [[nodiscard]] bool blames(const model::Handler& handler) const;
  [[nodiscard]] bool is_wrong(const model::Trial& trial) const { return wrong_.contains(&trial); }
  [[nodiscard]] bool has_added_trials() const { return has_added_; }
  // Something that the run could not show.
  void note(const std::string& text);
  Reunion& reunion(const model::Handler& handler) { return wanted_.reunions[handler.statement()]; }
  Ruling& ruling(const model::Trial& trial) { return rulings_[&trial]; }

  // Whether an oracle has looked it up, or made a finding of it.
  [[nodiscard]] bool has_used(const model::Trial& trial) const { return used_.contains(&trial); }
  [[nodiscard]] const Wanted& wanted() const { return wanted_; }
  [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }

  [[nodiscard]] std::vector<model::Finding> findings() const;

 private:
  const model::Run& run_;
  std::map<model::TrialKey, const model::Trial*> trials_;
  Wanted wanted_;
  int misses_ = 0;  // of runs that were looked up
  bool has_added_ = false;
  std::set<const model::Trial*> used_;
  std::set<const model::Trial*> wrong_;
  std::map<model::FindingKey, std::pair<model::Finding, double>> findings_;
  std::set<std::pair<const model::Finding*, std::size_t>> counted_;
  std::vector<std::string> notes_;
  std::map<const model::Trial*, Ruling> rulings_;
};

inline model::TrialKey without_tool(model::TrialKey key) {
  key.tool.reset();
  return key;
}

}  // namespace oomfuzz::oracles
