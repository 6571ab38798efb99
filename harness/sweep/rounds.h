// Runs trials and controls on a worker, and adds them to the run.
#pragma once

#include "harness/sweep/aftermath_reader.h"
#include "harness/sweep/batch.h"
#include "harness/sweep/census.h"
#include "harness/sweep/sweep.h"
#include "oracles/inquiry.h"

namespace oomfuzz::sweep {

class Rounds {
 public:
  Rounds(const Request& request, Worker& worker, const Census& census, const Progress& progress,
         model::Run& run);

  // Throws HarnessError, and the run then has what was done so far.
  void run(const oracles::Requests& requests);

  // What kept trials from being forked at their points.
  [[nodiscard]] const std::set<records::Obstacle>& obstacles() const { return obstacles_; }

 private:
  void run_jobs(const char* title, const std::vector<records::Job>& jobs, const Batch::Done& done);
  void run_trials(const std::vector<model::TrialKey>& keys);
  void run_controls(const std::vector<model::ControlKey>& keys);
  void load_records(const std::map<std::size_t, records::Job>& saved);

  const Request& request_;
  Worker& worker_;
  Batch::Options options_;
  const Progress& progress_;
  model::Run& run_;
  AftermathReader reader_;
  std::set<records::Obstacle> obstacles_;
  int round_ = 0;
};

}  // namespace oomfuzz::sweep
