#include "harness/cli/autosave.h"

#include "harness/plan/parts.h"
#include "model/formats/files.h"
#include "oracles/oracles.h"
#include "oracles/verdict.h"

namespace oomfuzz::harness {

Autosave::Autosave(const std::optional<std::filesystem::path>& report, model::Runs& runs,
                   std::size_t index, bool seeks_launcher)
    : report_(report && !formats::is_special(*report) ? *report : ""),
      runs_(runs),
      index_(index),
      seeks_launcher_(seeks_launcher) {}

void Autosave::on_planned(model::Run& run) {
  if (!report_.empty() && !run.spec.dry_run) save(run);
}

void Autosave::on_trial(model::Run& run) {
  if (!journal_) return;
  journal_->add(run, run.evidence.trials.back());
  if (Clock::now() >= due_) save(run);
}

void Autosave::on_control(model::Run& run) {
  if (journal_) journal_->add(run, run.evidence.controls.back());
}

void Autosave::save(model::Run& run) {
  using namespace std::chrono_literals;
  const auto start = Clock::now();
  // The census is lent, not copied: it may be most of the memory.
  model::Points points = std::move(run.evidence.points);
  model::Run draft = run;
  draft.evidence.points = std::move(points);
  draft.evidence.complete = false;
  draft.evidence.problem = "The sweep had not finished. --resume goes on with it.";
  sort_trials(draft.evidence);
  draft.judgement = oracles::judge(draft);

  std::swap(runs_[index_], draft);
  model::Report report = oracles::conclude(std::move(runs_));
  // If the disk is full, the end of the sweep will say so.
  if (write_outputs({.json = report_}, report).empty()) journal_.emplace(report_);
  runs_ = std::move(report.runs);
  std::swap(runs_[index_], draft);
  run.evidence.points = std::move(draft.evidence.points);

  constexpr int times_its_cost = 30;
  due_ = Clock::now() + std::max<Clock::duration>(1s, times_its_cost * (Clock::now() - start));
}

}  // namespace oomfuzz::harness
