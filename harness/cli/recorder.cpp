#include "harness/cli/recorder.h"

#include "harness/records/files.h"
#include "oracles/baseline.h"

namespace oomfuzz::cli {

Recorder::Recorder(const std::optional<std::filesystem::path>& report, Runs& runs,
                   std::size_t index, const model::Baseline& known)
    : report_(report && !records::is_special(*report) ? *report : ""),
      runs_(runs),
      index_(index),
      known_(known) {}

void Recorder::on_progress(std::string_view stage, std::size_t done, std::size_t all) {
  bar_.show(stage, done, all);
}

void Recorder::on_planned(model::Run& run) {
  if (!report_.empty() && !run.dry_run) save(run);
}

void Recorder::on_trial(model::Run& run) {
  if (!journal_) return;
  journal_->add(run, run.trials.back());
  if (Clock::now() >= due_) save(run);
}

void Recorder::on_control(model::Run& run) {
  if (journal_) journal_->add(run, run.controls.back());
}

void Recorder::save(model::Run& run) {
  using namespace std::chrono_literals;
  const auto start = Clock::now();
  // The census is lent, not copied: it may be most of the memory.
  model::Points points = std::move(run.points);
  model::Run draft = run;
  draft.points = std::move(points);
  draft.complete = false;
  draft.problem = "The sweep had not finished. --resume goes on with it.";
  sweep::wrap_up(draft);
  oracles::apply_baseline(known_, draft);

  std::swap(runs_[index_], draft);
  // If the disk is full, the end of the sweep will say so.
  if (Outputs{.json = report_}.write(runs_).empty()) journal_.emplace(report_);
  std::swap(runs_[index_], draft);
  run.points = std::move(draft.points);

  constexpr int times_its_cost = 30;
  due_ = Clock::now() + std::max<Clock::duration>(1s, times_its_cost * (Clock::now() - start));
}

}  // namespace oomfuzz::cli
