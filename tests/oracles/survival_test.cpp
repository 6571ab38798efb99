#include <gmock/gmock.h>

#include "oracles/oracles.h"
#include "tests/runs.h"

namespace oomfuzz::tests {
namespace {

using model::Outcome;
using testing::IsEmpty;

void crash(model::Trial& trial) {
  trial.outcome = Outcome::crashed;
  trial.signal = "SIGSEGV";
}

TEST(Survival, CrashesAndHangsAreGroupedByCause) {
  model::Run run;
  crash(add_trial(run, std::nullopt));
  crash(add_trial(run, std::nullopt));
  add_trial(run, std::nullopt).outcome = Outcome::hung;
  add_trial(run, std::nullopt).outcome = Outcome::recovered;
  oracles::judge(run);
  ASSERT_EQ(run.findings.size(), 2);
  EXPECT_EQ(run.findings[0].key.kind, model::Kind::crash);
  EXPECT_THAT(run.findings[0].trials, testing::ElementsAre(0, 1));
  EXPECT_EQ(run.findings[1].key.kind, model::Kind::hang);
  EXPECT_THAT(oracles::further_runs(run).trials, IsEmpty());
}

TEST(Survival, AFailedCheckCountsThoughNoHandlerSawTheError) {
  model::Run run;
  add_trial(run, std::nullopt).outcome = Outcome::recovered;
  oracles::judge(run);
  EXPECT_THAT(run.findings, IsEmpty());
  run.trials[0].aftermath.failed_check = "a weight is not finite";
  oracles::judge(run);
  ASSERT_EQ(run.findings.size(), 1);
  EXPECT_THAT(run.findings[0].message, testing::HasSubstr("a weight is not finite"));
}

TEST(Survival, ACrashBeforeTheFaultIsNotBlamedOnIt) {
  model::Run run;
  crash(add_trial(run, std::nullopt));
  run.trials[0].fired = false;
  oracles::judge(run);
  EXPECT_THAT(run.findings, IsEmpty());
}

TEST(Survival, ARerunWithoutTheToolSaysWhoseCrashItIs) {
  for (const bool crashes_alone : {false, true}) {
    model::Run run;
    crash(add_trial(run));
    const auto asked = oracles::further_runs(run).trials;
    ASSERT_THAT(asked, testing::ElementsAre(model::TrialKey{.nth = 1}));

    run.trials.push_back(
        {.key = *asked.begin(), .fired = true, .outcome = Outcome::raised, .round = 1});
    if (crashes_alone) crash(run.trials.back());
    EXPECT_THAT(oracles::further_runs(run).trials, IsEmpty());
    oracles::judge(run);
    ASSERT_EQ(run.findings.size(), 1);
    EXPECT_EQ(run.findings[0].key.tool.has_value(), !crashes_alone);
    EXPECT_EQ(run.findings[0].trials.size(), 1);
  }
}

}  // namespace
}  // namespace oomfuzz::tests
