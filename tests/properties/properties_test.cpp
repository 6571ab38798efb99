#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <fstream>

#include "harness/plan/parts.h"
#include "harness/plan/selection.h"
#include "injectors/trigger.h"
#include "model/formats/journal.h"
#include "model/formats/option_files.h"
#include "model/formats/report_file.h"
#include "model/text.h"
#include "oracles/baseline.h"
#include "oracles/oracles.h"
#include "oracles/verdict.h"
#include "system/scratch_folder.h"
#include "tests/properties/generators.h"

namespace oomfuzz::tests {
namespace {

using injectors::Decision;
using model::Fault;

RC_GTEST_PROP(Trigger, FailsItsTargetAndNothingBefore, ()) {
  const model::Run run = any_run();
  const model::Point& chosen =
      run.evidence.points[below(static_cast<int>(run.evidence.points.size()))];
  injectors::Trigger trigger(Fault::once, chosen.target);
  for (const model::Point& point : run.evidence.points) {
    const auto count = trigger.count(point.target.site, {1});
    RC_ASSERT(count.nth == point.nth);
    RC_ASSERT((count.decision == Decision::fail) == (&point == &chosen));
  }
}

RC_GTEST_PROP(Trigger, UnderPressureGrantsJustWhatWasFreed, ()) {
  injectors::Trigger trigger(Fault::pressure, model::PointId{"site", 1});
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

RC_GTEST_PROP(Selectors, ChooseExactlyThePointsThatMatchThemAll, ()) {
  const model::Run run = any_run();
  const model::Selection selection{.phases = {any_of<model::Phase>(), any_of<model::Phase>()},
                                   .modules = {"fc[01]"},
                                   .steps = {{below(2), 2}},
                                   .min_bytes = below(50),
                                   .all = true};
  std::vector<std::int64_t> expected;
  for (const model::Point& point : run.evidence.points) {
    const model::Truth& truth = point.truth;
    if ((truth.phase == selection.phases[0] || truth.phase == selection.phases[1]) &&
        truth.module != "fc2" && truth.step >= selection.steps[0].first &&
        point.bytes >= selection.min_bytes) {
      expected.push_back(point.nth);
    }
  }
  RC_ASSERT(harness::plan(run.evidence.points, selection).points == expected);
}

RC_GTEST_PROP(Selectors, ByDefaultMissNoSiteAndASampleHasItsSize, ()) {
  const model::Run run = any_run();
  std::set<std::string> sites;
  for (const model::Point& point : run.evidence.points) sites.insert(point.target.site);
  for (const std::int64_t nth : harness::plan(run.evidence.points, {}).points)
    sites.erase(run.evidence.points[nth - 1].target.site);
  RC_ASSERT(sites.empty());
  const std::int64_t size = 1 + below(40);
  const auto sample = harness::plan(run.evidence.points, {.sample = size, .seed = 7}).points;
  RC_ASSERT(std::ssize(std::set(sample.begin(), sample.end())) ==
            std::min(size, std::ssize(run.evidence.points)));
}

RC_GTEST_PROP(Shards, ShareThePlanOutAndMergeIntoTheWhole, ()) {
  model::Run whole = any_run();
  const system::ScratchFolder folder;
  const int count = 1 + below(5);
  std::vector<model::Run> shards;
  std::size_t trials = 0;
  for (int index = 1; index <= count; ++index) {
    model::Run shard = whole;
    shard.spec.shard = {index, count};
    shard.plan.id = harness::id_of_plan(shard);
    harness::take_share(shard);
    std::erase_if(shard.evidence.trials, [&](const model::Trial& trial) {
      return std::count(shard.plan.points.begin(), shard.plan.points.end(), trial.key.nth) == 0;
    });
    trials += shard.evidence.trials.size();
    shard.judgement = oracles::judge(shard);
    formats::write_report(folder.path() / "shard", oracles::conclude({shard}));
    shards.push_back(formats::read_report(folder.path() / "shard").at(0));
  }
  whole.plan.id = harness::id_of_plan(whole);
  harness::take_share(whole);
  whole.judgement = oracles::judge(whole);
  RC_ASSERT(trials == whole.evidence.trials.size());
  RC_ASSERT(oracles::judge(harness::merge(shards)) == whole.judgement);
}

// Two autograd threads take turns differently in each census.
RC_GTEST_PROP(Shards, KeepTheirNumbersTrueWhenTheirCensusesDifferInOrder, ()) {
  const model::Evidence first = any_run().evidence;
  const std::int64_t size = std::ssize(first.points);
  model::Evidence reversed{.points = {first.points.rbegin(), first.points.rend()}};
  for (std::int64_t nth = 0; model::Point & point : reversed.points) point.nth = ++nth;
  const std::int64_t nth = 1 + below(static_cast<int>(size));
  reversed.trials = {{.key = {.nth = nth, .rewind = model::Rewind{.first = nth}},
                      .aftermath = {.at_retry = {{nth}}, .for_good = {{nth}}}}};
  reversed.controls = {{.key = {.rewind = model::Rewind{.first = nth}}, .entries = {{1, nth}}}};

  model::Evidence whole{.points = first.points};
  harness::adopt(whole, reversed);
  const model::Trial& trial = whole.trials.at(0);
  const model::Control& control = whole.controls.at(0);
  for (const std::int64_t number :
       {trial.key.nth.value(), trial.key.rewind.value().first, trial.aftermath.at_retry[0].nth,
        trial.aftermath.for_good[0].nth, control.key.rewind.value().first,
        control.entries[0].first}) {
    RC_ASSERT(whole.points.at(number - 1).target == reversed.points[nth - 1].target);
  }
  RC_ASSERT(control.entries[0].last == size);
}

model::Run with_evidence() {
  model::Run run = any_run();
  run.evidence.complete = false;
  for (model::Trial& trial : run.evidence.trials) {
    const std::string text = model::mended(*rc::gen::arbitrary<std::string>());
    const double sum = *rc::gen::arbitrary<double>() / 3;
    const model::State state{{.name = text, .count = 1, .largest = sum, .sums = {sum}}};
    trial.error = {"Error", text};
    trial.fork = any_of<model::Fork>();
    trial.aftermath = {
        .observations = {{.step = 1, .state = std::make_shared<model::State>(state)}},
        .at_retry = {{1, 2, any_of<model::Holder>(), text}},
        .accord = model::Accord{.other_step = text}};
  }
  return run;
}

// States are compared by their addresses.
void share_states(model::Run& run, const model::Run& original) {
  for (std::size_t i = 0; i < run.evidence.trials.size(); ++i) {
    auto& state = run.evidence.trials[i].aftermath.observations.at(0).state;
    RC_ASSERT(*state == *original.evidence.trials.at(i).aftermath.observations[0].state);
    state = original.evidence.trials[i].aftermath.observations[0].state;
  }
}

RC_GTEST_PROP(Saving, AReportAndItsBaselineReadBackWhole, ()) {
  model::Run run = with_evidence();
  run.judgement = oracles::judge(run);
  const system::ScratchFolder folder;
  formats::write_report(folder.path() / "run", oracles::conclude({run}));
  model::Run read = formats::read_report(folder.path() / "run").at(0);
  share_states(read, run);
  RC_ASSERT(read == run);

  model::Baseline baseline = oracles::updated_baseline({}, run);
  formats::write_baseline(folder.path() / "known", baseline);
  std::sort(baseline.begin(), baseline.end());
  RC_ASSERT(formats::read_baseline(folder.path() / "known") == baseline);
}

RC_GTEST_PROP(Saving, AJournalThatIsCutAnywhereKeepsItsWholeLines, ()) {
  const model::Run run = with_evidence();
  const system::ScratchFolder folder;
  const auto file = folder.path() / "run.journal";
  formats::Journal journal(folder.path() / "run");
  std::vector<std::uintmax_t> ends;
  for (const model::Trial& trial : run.evidence.trials) {
    journal.add(run, trial);
    ends.push_back(std::filesystem::file_size(file) - 1);
  }
  const std::uintmax_t cut = below(static_cast<int>(ends.back()) + 2);
  std::filesystem::resize_file(file, cut);
  std::vector runs{run};
  runs[0].evidence.trials.clear();
  formats::read_journal(folder.path() / "run", runs);
  RC_ASSERT(std::ssize(runs[0].evidence.trials) ==
            std::upper_bound(ends.begin(), ends.end(), cut) - ends.begin());
  share_states(runs[0], run);
  RC_ASSERT(std::equal(runs[0].evidence.trials.begin(), runs[0].evidence.trials.end(),
                       run.evidence.trials.begin()));
}

}  // namespace
}  // namespace oomfuzz::tests
