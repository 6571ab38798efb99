#include "oracles/verdict.h"

#include <gmock/gmock.h>

#include "oracles/oracles.h"
#include "tests/runs.h"

namespace oomfuzz::tests {
namespace {

using model::ExitStatus;
using model::Verdict;
using Conclusion = std::pair<Verdict, ExitStatus>;

model::Run with_answer(const std::string& phase) {
  model::Run run;
  add_answer(run, answer(phase, "block.fc5"));
  return run;
}

model::Run unhandled() {
  model::Run run;
  add_trial(run, std::nullopt);
  return run;
}

// Its handler goes on, and nothing is known of what follows.
model::Run going_on() {
  model::Run run = unhandled();
  run.evidence.trials[0].handler = {"train.py:f:try#1", "train.py", 7, "train.py:9"};
  run.evidence.trials[0].outcome = model::Outcome::recovered;
  return run;
}

Conclusion conclusion_of(model::Runs runs, bool require_judged = false) {
  for (model::Run& run : runs) {
    run.spec.require_judged = require_judged;
    run.judgement = oracles::judge(run);
  }
  const model::Report report = oracles::conclude(runs);
  return {report.verdict, report.status};
}

TEST(Verdict, OnlyANewErrorFails) {
  model::Run wrong = with_answer("forward");
  EXPECT_EQ(conclusion_of({wrong}), Conclusion(Verdict::failed, ExitStatus::findings));
  wrong.spec.known = {{.key = oracles::judge(wrong).findings.at(0).key}};
  EXPECT_EQ(conclusion_of({wrong}), Conclusion(Verdict::passed, ExitStatus::passed));
  model::Run silent;
  add_answer(silent, {});
  EXPECT_EQ(conclusion_of({silent}).first, Verdict::passed);
}

TEST(Verdict, AKnownErrorThatHasGoneFailsAndANoteDoesNot) {
  model::Run run = with_answer("backward");
  run.spec.known = {{.severity = model::Severity::note, .points = {run.evidence.points[0].target}}};
  EXPECT_THAT(oracles::judge(run).gone, testing::SizeIs(1));
  EXPECT_EQ(conclusion_of({run}).first, Verdict::passed);
  run.spec.known[0].severity = model::Severity::error;
  EXPECT_EQ(conclusion_of({run}), Conclusion(Verdict::failed, ExitStatus::findings));
}

TEST(Verdict, NoFaultFiredIsNoPassUnlessNoneWasAskedFor) {
  const Conclusion nothing(Verdict::nothing_tested, ExitStatus::nothing_tested);
  model::Run run;
  add_trial(run, std::nullopt).fired = false;
  run.evidence.trials[0].outcome.reset();
  EXPECT_EQ(conclusion_of({run}), nothing);
  run.spec.fault = model::Fault::none;
  EXPECT_EQ(conclusion_of({run}, true), Conclusion(Verdict::done, ExitStatus::passed));
  run.evidence.problem = "it allocates nothing";
  EXPECT_EQ(conclusion_of({run}), nothing);
}

TEST(Verdict, ARunThatAsksForNoFaultDoesNotVouchForOnesThatDo) {
  model::Run by_itself = with_answer("backward");
  by_itself.spec.fault = model::Fault::none;
  const model::Run empty{.evidence = {.problem = "No allocation matches"}};
  EXPECT_EQ(conclusion_of({empty, by_itself}).first, Verdict::nothing_tested);
}

TEST(Verdict, ASweepThatBrokeOffIsIncompleteWhateverItFound) {
  model::Run run = with_answer("forward");
  run.evidence.complete = false;
  EXPECT_EQ(conclusion_of({with_answer("backward"), run}),
            Conclusion(Verdict::incomplete, ExitStatus::nothing_tested));
}

TEST(Verdict, AnOomThatEndsTheProgramIsNoPass) {
  EXPECT_EQ(conclusion_of({unhandled()}), Conclusion(Verdict::no_handler, ExitStatus::passed));
  EXPECT_EQ(conclusion_of({going_on()}), Conclusion(Verdict::not_judged, ExitStatus::passed));
  for (const model::Run& run : {unhandled(), going_on()}) {
    EXPECT_EQ(conclusion_of({run}, true).second, ExitStatus::nothing_tested);
  }
}

TEST(Verdict, AHandlerThatHandsTheErrorOnCountsIfItNamesAnOom) {
  for (const bool names_oom : {true, false}) {
    model::Run run = unhandled();
    run.evidence.trials[0].aftermath.met = {{"f:try#1", "train.py", 7, "train.py:9", names_oom}};
    EXPECT_EQ(conclusion_of({run}).first, names_oom ? Verdict::passed : Verdict::no_handler);
  }
}

TEST(Verdict, AToolThatWasNeverAskedEarnsNoPass) {
  model::Run run;
  add_answer(run, {}).asked = false;
  EXPECT_EQ(conclusion_of({run}).first, Verdict::no_handler);
}

TEST(Verdict, OneRunThatIsNotJudgedIsNotHiddenByAnotherThatPasses) {
  EXPECT_EQ(conclusion_of({with_answer("backward"), going_on()}).first, Verdict::not_judged);
  EXPECT_EQ(conclusion_of({with_answer("backward"), unhandled()}, true),
            Conclusion(Verdict::passed, ExitStatus::passed));
}

TEST(Verdict, ARunThatFailsWithNoFaultMattersOnlyIfJudgingIsRequired) {
  model::Run broken;
  broken.evidence.problem = "the program fails";
  EXPECT_EQ(conclusion_of({with_answer("backward"), broken}).second, ExitStatus::passed);
  EXPECT_EQ(conclusion_of({with_answer("backward"), broken}, true).second,
            ExitStatus::nothing_tested);
}

TEST(Verdict, AHandlerThatWasNotReachedMattersOnlyIfJudgingIsRequired) {
  model::Run run = with_answer("backward");
  run.evidence.own_handlers = {{"train.py:f:try#1", "train.py", 7, "train.py:9"}};
  EXPECT_EQ(conclusion_of({run}), Conclusion(Verdict::passed, ExitStatus::passed));
  EXPECT_EQ(conclusion_of({run}, true), Conclusion(Verdict::passed, ExitStatus::nothing_tested));
  // It logs the error and raises it again.
  run.evidence.trials[0].aftermath.met = run.evidence.own_handlers;
  EXPECT_EQ(conclusion_of({run}, true).second, ExitStatus::passed);
}

TEST(Survival, ATrialThatLetsTheOomOutIsReplayedWithItsTool) {
  model::Run run = with_answer("backward");
  run.plan.invocation = {.head = "oomfuzz", .tail = "train.py", .tools = {{"tool", "/tool.py"}}};
  const model::Survival survival = oracles::judge(run).survival;
  EXPECT_FALSE(survival.survives);
  EXPECT_EQ(survival.escaped.value().replay,
            "oomfuzz --site site1 --occurrence 1 --tool /tool.py train.py");
}

TEST(Survival, AHandlerMayGiveUpOnlyWhileMemoryStaysShort) {
  model::Run run = going_on();
  run.evidence.trials[0].outcome = model::Outcome::raised;
  EXPECT_FALSE(oracles::judge(run).survival.survives);
  run.spec.fault = run.evidence.trials[0].key.fault = model::Fault::persistent;
  EXPECT_TRUE(oracles::judge(run).survival.survives);
}

}  // namespace
}  // namespace oomfuzz::tests
