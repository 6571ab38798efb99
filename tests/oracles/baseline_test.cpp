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
  model::Run run{.device = device};
  add_answer(run, answer(fixed ? "backward" : "forward", "block.fc5"));
  add_trial(run);
  oracles::judge(run);
  return run;
}

model::Baseline known() { return oracles::updated_baseline({}, sweep(false)); }

model::Run against_known(model::Run run) {
  oracles::apply_baseline(known(), run);
  return run;
}

TEST(Baseline, KnowsAFindingOnItsDeviceAndOnTheGpuThatVgpuStandsFor) {
  EXPECT_TRUE(against_known(sweep(false)).findings.at(0).known);
  EXPECT_TRUE(against_known(sweep(false, Device::cuda)).findings.at(0).known);
  EXPECT_FALSE(against_known(sweep(false, Device::cpu)).findings.at(0).known);
}

TEST(Baseline, DoesNotKnowAnotherCauseOrScenario) {
  model::Run other_cause = sweep(false);
  other_cause.findings.at(0).key.cause = "thread_local";
  EXPECT_FALSE(against_known(other_cause).findings.at(0).known);
  model::Run other_scenario = sweep(false);
  other_scenario.scenario = "forward";
  EXPECT_FALSE(against_known(other_scenario).findings.at(0).known);
}

TEST(Baseline, AKnownCrashDoesNotExcuseAnotherProgram) {
  model::Run run{.script = "a.py"};
  add_trial(run, std::nullopt).outcome = model::Outcome::crashed;
  oracles::judge(run);
  const model::Baseline baseline = oracles::updated_baseline({}, run);
  oracles::apply_baseline(baseline, run);
  EXPECT_TRUE(run.findings.at(0).known);
  run.script = "b.py";
  oracles::apply_baseline(baseline, run);
  EXPECT_FALSE(run.findings.at(0).known);
}

TEST(Baseline, AFindingHasGoneWhenItsPointIsTriedAndClean) {
  EXPECT_THAT(against_known(sweep(true)).gone, SizeIs(1));
  EXPECT_THAT(against_known(sweep(false)).gone, IsEmpty());
}

TEST(Baseline, AFindingHasNotGoneIfItHadNoChanceToShow) {
  EXPECT_THAT(against_known(sweep(true, Device::cuda)).gone, IsEmpty());
  model::Run other_fault = sweep(true);
  other_fault.fault = model::Fault::persistent;
  EXPECT_THAT(against_known(other_fault).gone, IsEmpty());
  model::Run missed = sweep(true);
  missed.trials[0].fired = false;
  EXPECT_THAT(against_known(missed).gone, IsEmpty());
  model::Run other_tool = sweep(true);
  for (model::Trial& trial : other_tool.trials) trial.key.tool = "another";
  EXPECT_THAT(against_known(other_tool).gone, IsEmpty());
}

TEST(Baseline, WhenItsSitesHaveChangedOnlyAWholeSweepCanSayThatItHasGone) {
  model::Run edited = sweep(true);
  edited.trials[0].target = edited.points[0].target = {"edited", 1};
  EXPECT_THAT(against_known(edited).gone, SizeIs(1));
  model::Run other_script = edited;
  other_script.script = "other.py";
  EXPECT_THAT(against_known(other_script).gone, IsEmpty());
  edited.narrowed = true;
  EXPECT_THAT(against_known(edited).gone, IsEmpty());
}

TEST(Baseline, AnUpdateDropsWhatHasGoneAndKeepsWhatWasNotTried) {
  EXPECT_EQ(oracles::updated_baseline(known(), sweep(false)), known());
  EXPECT_THAT(oracles::updated_baseline(known(), sweep(true)), IsEmpty());
  EXPECT_EQ(oracles::updated_baseline(known(), sweep(true, Device::cpu)), known());
  EXPECT_THAT(oracles::updated_baseline(known(), sweep(false, Device::cpu)), SizeIs(2));
}

}  // namespace
}  // namespace oomfuzz::tests
