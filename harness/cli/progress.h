// Shows a sweep's progress on stderr, and each new error as soon as it is known.
#pragma once

#include <set>

#include "harness/run/sweep.h"
#include "reports/progress_bar.h"

namespace oomfuzz::harness {

class Progress : public Listener {
  void on_progress(std::string_view stage, std::size_t done, std::size_t all) final;
  void on_wave(const model::Run& run) final;

  reports::ProgressBar bar_{stderr};
  std::set<model::FindingKey> told_;
};

}  // namespace oomfuzz::harness
