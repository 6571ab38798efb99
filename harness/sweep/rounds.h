// Runs trials and controls on a worker, and adds them to the run.
#pragma once

#include "harness/sweep/aftermath_reader.h"
#include "harness/sweep/sweep.h"
#include "harness/sweep/worker.h"
#include "oracles/inquiry.h"

namespace oomfuzz::sweep {

class Rounds {
 public:
  Rounds(const Request& request, Worker& worker, double timeout, const Progress& progress,
         model::Run& run);

  // Throws HarnessError, and the run then has what was done so far.
  void run(const oracles::Requests& requests);

 private:
  void run_jobs(const char* title, const std::vector<records::Job>& jobs, const Worker::Done& done);
  void run_trials(const std::vector<model::TrialKey>& keys);
  void run_controls(const std::vector<model::ControlKey>& keys);
  void load_records(const std::map<std::size_t, records::Job>& saved);

  const Request& request_;
  Worker& worker_;
  double timeout_;
  const Progress& progress_;
  model::Run& run_;
  AftermathReader reader_;
  int round_ = 0;
};

}  // namespace oomfuzz::sweep
