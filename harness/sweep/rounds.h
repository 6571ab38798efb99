// Runs trials and controls on a worker, and adds them to the run.
#pragma once

#include "harness/sweep/aftermath_reader.h"
#include "harness/sweep/batch.h"
#include "harness/sweep/census.h"
#include "harness/sweep/sweep.h"
#include "oracles/inquiry.h"

namespace oomfuzz::sweep {

// Oracles see the same order whatever --jobs is.
void sort_trials(model::Run& run);

class Rounds {
 public:
  Rounds(const Request& request, Worker& worker, const Census& census, Listener& listener,
         model::Run& run);

  // Chooses the trials whose tools also save a record, from the whole plan.
  void choose_records(const std::set<model::TrialKey>& planned);

  // Those that the run does not have yet. Throws HarnessError, and the run then has what was done
  // so far.
  void run(oracles::Requests requests);

  // What kept trials from being forked at their points.
  [[nodiscard]] const std::set<records::Obstacle>& obstacles() const { return obstacles_; }

 private:
  void run_jobs(const char* title, const std::vector<records::Job>& jobs, const Batch::Done& done);
  void run_trials(const std::vector<model::TrialKey>& keys);
  void run_controls(const std::vector<model::ControlKey>& keys);
  void load_records(std::vector<model::Trial> trials, const std::vector<records::Job>& jobs);
  void add(model::Trial trial);
  [[nodiscard]] records::Job to_the_end(records::Job job) const;

  const Request& request_;
  Worker& worker_;
  Batch::Options options_;
  Listener& listener_;
  bool is_short_;
  std::set<model::TrialKey> saving_;
  model::Run& run_;
  AftermathReader reader_;
  std::set<records::Obstacle> obstacles_;
  int round_ = 0;
};

}  // namespace oomfuzz::sweep
