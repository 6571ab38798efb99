// Keeps a sweep's JSON report fit to be resumed whenever it is killed: each
// trial goes to a journal at once, and into the report about once a second.
#pragma once

#include <chrono>

#include "harness/cli/outputs.h"
#include "harness/cli/progress.h"
#include "model/formats/journal.h"

namespace oomfuzz::harness {

class Autosave final : public Progress {
 public:
  // The sweep is that of `runs[index]`. With no `report`, or one that is no file, nothing is kept.
  Autosave(const std::optional<std::filesystem::path>& report, model::Runs& runs, std::size_t index,
           bool seeks_launcher);

 private:
  using Clock = std::chrono::steady_clock;

  [[nodiscard]] bool seeks_launcher() const override { return seeks_launcher_; }
  void on_planned(model::Run& run) override;
  void on_trial(model::Run& run) override;
  void on_control(model::Run& run) override;
  void save(model::Run& run);

  std::filesystem::path report_;
  model::Runs& runs_;
  std::size_t index_;
  bool seeks_launcher_;

  std::optional<formats::Journal> journal_;
  Clock::time_point due_;
};

}  // namespace oomfuzz::harness
