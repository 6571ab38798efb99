#include "oracles/baseline.h"

#include <gmock/gmock.h>

#include "oracles/oracles.h"
#include "tests/runs.h"

namespace oomfuzz::tests {
namespace {

using model::Device;
using testing::IsEmpty;
using testing::SizeIs;

// The first point is wrong unless it is `fixed`; the second is always right.
model::Run sweep(bool fixed, Device device = Device::vgpu) {
  model::Run run{.evidence = {.device = device}};
  add_answer(run, answer(fixed ? "backward" : "forward", "block.fc5"));
  add_trial(run);
  run.judgement = oracles::judge(run);
  return run;
}

model::Baseline known() { return oracles::updated_baseline({}, sweep(false)); }

model::Run against_known(model::Run run) {
  run.spec.known = known();
  oracles::reconsider(run);
  return run;
}

TEST(Baseline, KnowsAFindingOnItsDeviceAndOnTheGpuThatVgpuStandsFor) {
  EXPECT_TRUE(against_known(sweep(false)).judgement.findings.at(0).known);
  EXPECT_TRUE(against_known(sweep(false, Device::cuda)).judgement.findings.at(0).known);
  EXPECT_FALSE(against_known(sweep(false, Device::cpu)).judgement.findings.at(0).known);
}

TEST(Baseline, DoesNotKnowAnotherCauseOrScenario) {
  model::Run other_cause = sweep(false);
  other_cause.judgement.findings.at(0).key.cause = "thread_local";
  EXPECT_FALSE(against_known(other_cause).judgement.findings.at(0).known);
  model::Run other_scenario = sweep(false);
  other_scenario.spec.program.scenario = "forward";
  EXPECT_FALSE(against_known(other_scenario).judgement.findings.at(0).known);
}

TEST(Baseline, AKnownCrashDoesNotExcuseAnotherProgram) {
  model::Run run{.spec = {.script = "a.py"}};
  add_trial(run, std::nullopt).outcome = model::Outcome::crashed;
  run.judgement = oracles::judge(run);
  const model::Baseline baseline = oracles::updated_baseline({}, run);
  run.spec.known = baseline;
  oracles::reconsider(run);
  EXPECT_TRUE(run.judgement.findings.at(0).known);
  run.spec.script = "b.py";
  run.spec.known = baseline;
  oracles::reconsider(run);
  EXPECT_FALSE(run.judgement.findings.at(0).known);
}

// It dies in each of these modules, and recovers in the other.
model::Run crashing_in(const std::set<std::string>& modules) {
  model::Run run;
  for (const char* module : {"a", "b"}) {
    model::Trial& trial = add_trial(run, std::nullopt);
    trial.truth.value().module = run.evidence.points.back().truth.module = module;
    trial.outcome = modules.contains(module) ? model::Outcome::crashed : model::Outcome::recovered;
  }
  return run;
}

// Its handler knows the first shape, and misses these.
model::Run missing(const std::set<model::ErrorShape>& shapes) {
  model::Run run;
  const model::Trial escaped = add_trial(run, std::nullopt);
  run.evidence.trials[0].handler = {"train.py:f:try#1"};
  for (const model::ErrorShape shape : shapes) {
    run.evidence.trials.emplace_back(escaped).key.error_shape = shape;
  }
  return run;
}

model::Verdict after(model::Run before, model::Run now, bool as_in_release_1 = false) {
  before.judgement = oracles::judge(before);
  now.spec.known = oracles::updated_baseline({}, before);
  if (as_in_release_1) now.spec.known.at(0).extent.clear();
  return oracles::judge(now).verdict;
}

TEST(Baseline, AKnownCrashDoesNotExcuseOneInAnotherPlace) {
  for (const bool is_old : {false, true}) {
    EXPECT_EQ(after(crashing_in({"a"}), crashing_in({"a", "b"}), is_old), model::Verdict::failed);
    EXPECT_NE(after(crashing_in({"a"}), crashing_in({"a"}), is_old), model::Verdict::failed);
    EXPECT_NE(after(crashing_in({"a", "b"}), crashing_in({"b"}), is_old), model::Verdict::failed);
  }
}

TEST(Baseline, NothingHasGoneFromASweepThatItsBudgetHasEnded) {
  model::Run mended = crashing_in({});
  EXPECT_EQ(after(crashing_in({"a"}), mended), model::Verdict::failed);
  mended.evidence.out_of_time = true;
  EXPECT_NE(after(crashing_in({"a"}), mended), model::Verdict::failed);
}

TEST(Baseline, ACrashThatHasSpreadIsShownWhereItIsNew) {
  model::Run before = crashing_in({"a"});
  before.judgement = oracles::judge(before);
  model::Run now = crashing_in({"a", "b"});
  now.spec.known = oracles::updated_baseline({}, before);
  const model::Finding finding = oracles::judge(now).findings.at(0);
  EXPECT_THAT(finding.message, testing::HasSubstr("module b"));
  EXPECT_THAT(finding.replay, testing::HasSubstr("--site site2"));
}

TEST(Baseline, AKnownCrashDoesNotExcuseAnotherHandlers) {
  model::Run handled = crashing_in({"a"});
  handled.evidence.trials[0].handler = {"train.py:f:try#2"};
  EXPECT_EQ(after(crashing_in({"a"}), handled), model::Verdict::failed);
}

TEST(Baseline, AShapeThatIsKnownToBeMissedDoesNotExcuseAnother) {
  using enum model::ErrorShape;
  EXPECT_EQ(after(missing({cudnn}), missing({cudnn, cpu})), model::Verdict::failed);
  for (const bool is_old : {false, true}) {
    EXPECT_EQ(after(missing({cudnn}), missing({cublas, cudnn}), is_old), model::Verdict::failed);
    EXPECT_NE(after(missing({cudnn, cpu}), missing({cudnn, cpu}), is_old), model::Verdict::failed);
  }
}

TEST(Baseline, AFindingHasGoneWhenItsPointIsTriedAndClean) {
  EXPECT_THAT(against_known(sweep(true)).judgement.gone, SizeIs(1));
  EXPECT_THAT(against_known(sweep(false)).judgement.gone, IsEmpty());
}

TEST(Baseline, AFindingHasNotGoneIfItHadNoChanceToShow) {
  EXPECT_THAT(against_known(sweep(true, Device::cuda)).judgement.gone, IsEmpty());
  model::Run other_fault = sweep(true);
  other_fault.spec.fault = model::Fault::persistent;
  EXPECT_THAT(against_known(other_fault).judgement.gone, IsEmpty());
  model::Run missed = sweep(true);
  missed.evidence.trials[0].fired = false;
  EXPECT_THAT(against_known(missed).judgement.gone, IsEmpty());
  model::Run other_tool = sweep(true);
  for (model::Trial& trial : other_tool.evidence.trials) trial.key.tool = "another";
  EXPECT_THAT(against_known(other_tool).judgement.gone, IsEmpty());
}

TEST(Baseline, WhenItsSitesHaveChangedOnlyAWholeSweepCanSayThatItHasGone) {
  model::Run edited = sweep(true);
  edited.evidence.trials[0].target = edited.evidence.points[0].target = {"edited", 1};
  EXPECT_THAT(against_known(edited).judgement.gone, SizeIs(1));
  model::Run other_script = edited;
  other_script.spec.script = "other.py";
  EXPECT_THAT(against_known(other_script).judgement.gone, IsEmpty());
  model::Run sampled = edited;
  sampled.plan.left_out = 1;
  EXPECT_THAT(against_known(sampled).judgement.gone, IsEmpty());
  edited.spec.narrowed = true;
  EXPECT_THAT(against_known(edited).judgement.gone, IsEmpty());
}

TEST(Baseline, AnUpdateDropsWhatHasGoneAndKeepsWhatWasNotTried) {
  EXPECT_EQ(oracles::updated_baseline(known(), sweep(false)), known());
  EXPECT_THAT(oracles::updated_baseline(known(), sweep(true)), IsEmpty());
  EXPECT_EQ(oracles::updated_baseline(known(), sweep(true, Device::cpu)), known());
  EXPECT_THAT(oracles::updated_baseline(known(), sweep(false, Device::cpu)), SizeIs(2));
}

}  // namespace
}  // namespace oomfuzz::tests
