#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <fstream>

#include "harness/process/scratch_folder.h"
#include "harness/records/journal.h"
#include "harness/records/option_files.h"
#include "harness/records/report_file.h"
#include "harness/records/text.h"
#include "harness/sweep/parts.h"
#include "harness/sweep/plan.h"
#include "harness/sweep/sweep.h"
#include "injectors/trigger.h"
#include "oracles/baseline.h"
#include "tests/properties/generators.h"

namespace oomfuzz::tests {
namespace {

using injectors::Decision;
using model::Fault;

RC_GTEST_PROP(Trigger, FailsItsTargetAndNothingBefore, ()) {
  const model::Run run = any_run();
  const model::Point& chosen = run.points[below(static_cast<int>(run.points.size()))];
  injectors::Trigger trigger(Fault::once, chosen.target);
  for (const model::Point& point : run.points) {
    const auto count = trigger.count(point.target.site, {1});
    RC_ASSERT(count.nth == point.nth);
    RC_ASSERT((count.decision == Decision::fail) == (&point == &chosen));
  }
}

RC_GTEST_PROP(Trigger, UnderPressureGrantsJustWhatWasFreed, ()) {
  injectors::Trigger trigger(Fault::pressure, model::Target{"site", 1});
  std::vector<std::size_t> blocks(below(10));
  for (std::size_t& bytes : blocks) {
    bytes = 1 + below(100);
    trigger.granted(&bytes, {bytes}, 0);
  }
  trigger.count("site", {1});
  std::size_t freed = 0;
  for (const std::size_t& bytes : blocks) {
    if (below(2) == 0) continue;
    trigger.freed(&bytes);
    freed += bytes;
  }
  const std::size_t asked = 1 + below(300);
  RC_ASSERT((trigger.after_firing({asked}) == Decision::grant) == (asked <= freed));
}

RC_GTEST_PROP(Selectors, ChooseExactlyThePointsThatPassThemAll, ()) {
  const model::Run run = any_run();
  const sweep::Selection selection{.phases = {any_of<model::Phase>(), any_of<model::Phase>()},
                                   .modules = {"fc[01]"},
                                   .steps = {{below(2), 2}},
                                   .min_bytes = below(50),
                                   .all = true};
  std::vector<std::int64_t> expected;
  for (const model::Point& point : run.points) {
    const model::Truth& truth = point.truth;
    if ((truth.phase == selection.phases[0] || truth.phase == selection.phases[1]) &&
        truth.module != "fc2" && truth.step >= selection.steps[0].first &&
        point.bytes >= selection.min_bytes) {
      expected.push_back(point.nth);
    }
  }
  RC_ASSERT(sweep::plan(run.points, selection).chosen == expected);
}

RC_GTEST_PROP(Selectors, ByDefaultMissNoSiteAndASampleHasItsSize, ()) {
  const model::Run run = any_run();
  std::set<std::string> sites;
  for (const model::Point& point : run.points) sites.insert(point.target.site);
  for (const std::int64_t nth : sweep::plan(run.points, {}).chosen)
    sites.erase(run.points[nth - 1].target.site);
  RC_ASSERT(sites.empty());
  const std::int64_t size = 1 + below(40);
  const auto sample = sweep::plan(run.points, {.sample = size, .seed = 7}).chosen;
  RC_ASSERT(std::ssize(std::set(sample.begin(), sample.end())) ==
            std::min(size, std::ssize(run.points)));
}

RC_GTEST_PROP(Shards, ShareThePlanOutAndMergeIntoTheWhole, ()) {
  model::Run whole = any_run();
  const process::ScratchFolder folder;
  const int count = 1 + below(5);
  std::vector<model::Run> shards;
  std::size_t trials = 0;
  for (int index = 1; index <= count; ++index) {
    model::Run shard = whole;
    shard.shard = {index, count};
    sweep::take_share(shard);
    std::erase_if(shard.trials, [&](const model::Trial& trial) {
      return std::count(shard.planned.begin(), shard.planned.end(), trial.key.nth) == 0;
    });
    trials += shard.trials.size();
    sweep::wrap_up(shard);
    records::write_report(folder.path() / "shard", {shard});
    shards.push_back(records::read_report(folder.path() / "shard").at(0));
  }
  sweep::take_share(whole);
  sweep::wrap_up(whole);
  RC_ASSERT(trials == whole.trials.size());
  RC_ASSERT(sweep::merge(shards).findings == whole.findings);
}

model::Run with_evidence() {
  model::Run run = any_run();
  run.complete = false;
  for (model::Trial& trial : run.trials) {
    const std::string text = records::mended(*rc::gen::arbitrary<std::string>());
    const double sum = *rc::gen::arbitrary<double>() / 3;
    const model::State state{{.name = text, .count = 1, .largest = sum, .sums = {sum}}};
    trial.error = {"Error", text};
    trial.aftermath = {.checkpoints = {{.step = 1, .state = std::make_shared<model::State>(state)}},
                       .at_retry = {{1, 2, any_of<model::Holder>(), text}},
                       .accord = model::Accord{.other_step = text}};
  }
  return run;
}

// States are compared by their addresses.
void share_states(model::Run& run, const model::Run& original) {
  for (std::size_t i = 0; i < run.trials.size(); ++i) {
    auto& state = run.trials[i].aftermath.checkpoints.at(0).state;
    RC_ASSERT(*state == *original.trials.at(i).aftermath.checkpoints[0].state);
    state = original.trials[i].aftermath.checkpoints[0].state;
  }
}

RC_GTEST_PROP(Saving, AReportAndItsBaselineReadBackWhole, ()) {
  model::Run run = with_evidence();
  sweep::wrap_up(run);
  const process::ScratchFolder folder;
  records::write_report(folder.path() / "run", {run});
  model::Run read = records::read_report(folder.path() / "run").at(0);
  share_states(read, run);
  RC_ASSERT(read == run);

  model::Baseline baseline = oracles::updated_baseline({}, run);
  records::write_baseline(folder.path() / "known", baseline);
  std::sort(baseline.begin(), baseline.end());
  RC_ASSERT(records::read_baseline(folder.path() / "known") == baseline);
}

RC_GTEST_PROP(Saving, AJournalThatIsCutAnywhereKeepsItsWholeLines, ()) {
  const model::Run run = with_evidence();
  const process::ScratchFolder folder;
  const auto file = folder.path() / "run.journal";
  records::Journal journal(folder.path() / "run");
  std::vector<std::uintmax_t> ends;
  for (const model::Trial& trial : run.trials) {
    journal.add(run, trial);
    ends.push_back(std::filesystem::file_size(file) - 1);
  }
  const std::uintmax_t cut = below(static_cast<int>(ends.back()) + 2);
  std::filesystem::resize_file(file, cut);
  std::vector runs{run};
  runs[0].trials.clear();
  records::read_journal(folder.path() / "run", runs);
  RC_ASSERT(std::ssize(runs[0].trials) ==
            std::upper_bound(ends.begin(), ends.end(), cut) - ends.begin());
  share_states(runs[0], run);
  RC_ASSERT(std::equal(runs[0].trials.begin(), runs[0].trials.end(), run.trials.begin()));
}

}  // namespace
}  // namespace oomfuzz::tests
