// An oracle's view of a run. Looking up a trial or a control that has not been run asks for it: the
// sweep runs what was asked for and judges again, until nothing is missing.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "harness/model/run.h"

namespace oomfuzz::oracles {

struct Requests {
  std::set<model::TrialKey> trials;
  std::set<model::ControlKey> controls;

  [[nodiscard]] bool empty() const { return trials.empty() && controls.empty(); }
};

class Inquiry {
 public:
  explicit Inquiry(const model::Run& run);

  [[nodiscard]] const model::Run& run() const { return run_; }

  // Null until it has been run.
  const model::Trial* trial(const model::TrialKey& key);
  const model::Control* control(const model::ControlKey& key);
  // Without asking for it.
  [[nodiscard]] const model::Trial* known(const model::TrialKey& key) const;

  // Trials with the same key make one finding. The one of highest `weight`, or else the first,
  // gives the message and is replayed. `trial` is null for what shows with no fault.
  void find(const model::FindingKey& key, model::Severity severity, const model::Trial* trial,
            std::string message, double weight = 0);
  // Something that the run could not show.
  void note(const std::string& text);
  // Counts a trial that recovered, and whose state could not be compared.
  void leave_unjudged() { ++unjudged_; }

  [[nodiscard]] const Requests& requests() const { return requests_; }
  [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }
  [[nodiscard]] int unjudged() const { return unjudged_; }
  [[nodiscard]] std::vector<model::Finding> findings() const;

 private:
  const model::Run& run_;
  std::map<model::TrialKey, const model::Trial*> trials_;
  Requests requests_;
  std::map<model::FindingKey, std::pair<model::Finding, double>> findings_;
  std::set<std::pair<const model::Finding*, std::size_t>> counted_;
  std::vector<std::string> notes_;
  int unjudged_ = 0;
};

inline model::TrialKey without_tool(model::TrialKey key) {
  key.tool.reset();
  return key;
}

}  // namespace oomfuzz::oracles
