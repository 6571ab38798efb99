#include "oracles/inquiry.h"

#include <algorithm>
#include <utility>

namespace oomfuzz::oracles {

Inquiry::Inquiry(const model::Run& run) : run_(run) {
  for (const model::Trial& trial : run.evidence.trials) {
    trials_.emplace(trial.key, &trial);
    has_added_ |= trial.added;
  }
}

const model::Trial* Inquiry::known(const model::TrialKey& key) const {
  const auto found = trials_.find(key);
  return found != trials_.end() ? found->second : nullptr;
}

const model::Trial* Inquiry::trial(const model::TrialKey& key) {
  const model::Trial* found = known(key);
  if (found == nullptr) {
    wanted_.trials.insert(key);
    ++misses_;
  }
  used_.insert(found);
  return found;
}

const model::Control* Inquiry::control(const model::ControlKey& key) {
  for (const model::Control& control : run_.evidence.controls) {
    if (control.key == key) return &control;
  }
  wanted_.controls.insert(key);
  ++misses_;
  return nullptr;
}

void Inquiry::find(const model::FindingKey& key, model::Severity severity,
                   const model::Trial* trial, std::string message, double weight) {
  const auto [entry, is_new] = findings_.try_emplace(key, model::Finding{key, severity}, weight);
  auto& [finding, best] = entry->second;
  if (severity > finding.severity) return;
  if (severity < finding.severity) {
    for (const std::size_t place : std::exchange(finding.trials, {}))
      counted_.erase({&finding, place});
  }
  const bool is_example = is_new || severity < finding.severity || weight > best;
  if (is_example) {
    finding.severity = severity;
    finding.message = std::move(message);
    best = weight;
  }
  if (trial == nullptr) return;
  used_.insert(trial);
  if (severity == model::Severity::error) wrong_.insert(trial);
  auto& trials = finding.trials;
  const std::size_t index = run_.place_of(*trial);
  const bool is_first_time = counted_.emplace(&finding, index).second;
  if (is_example && !is_first_time) std::erase(trials, index);
  if (is_example || is_first_time) trials.insert(is_example ? trials.begin() : trials.end(), index);
}

void Inquiry::extend(const model::FindingKey& key, std::string way) {
  findings_.at(key).first.extent.insert(std::move(way));
}

bool Inquiry::blames(const model::Handler& handler) const {
  return std::any_of(findings_.begin(), findings_.end(), [&](const auto& each) {
    return each.first.handler == handler.id && each.second.first.severity == model::Severity::error;
  });
}

void Inquiry::note(const std::string& text) {
  if (std::count(notes_.begin(), notes_.end(), text) == 0) notes_.push_back(text);
}

std::vector<model::Finding> Inquiry::findings() const {
  std::vector<model::Finding> all;
  all.reserve(findings_.size());
  for (const auto& entry : findings_) all.push_back(entry.second.first);
  return all;
}

}  // namespace oomfuzz::oracles
