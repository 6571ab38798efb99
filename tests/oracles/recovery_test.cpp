// The recovery oracles, on evidence that scripts/record-evidence saved from real sweeps.
#include <gmock/gmock.h>

#include "model/formats/report_file.h"
#include "oracles/oracles.h"

namespace oomfuzz::tests {
namespace {

using model::Trial;
using model::Verdict;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

model::Run saved(const std::string& name) {
  return formats::read_report(OOMFUZZ_EVIDENCE "/" + name + ".json").at(0);
}

model::Run with_each_trial(const std::string& name, const std::function<void(Trial&)>& change) {
  model::Run run = saved(name);
  for (Trial& trial : run.evidence.trials) change(trial);
  return run;
}

// "error leak exception"
std::vector<std::string> findings_of(const model::Run& run) {
  std::vector<std::string> found;
  for (const model::Finding& each : oracles::judge(run).findings) {
    found.push_back(name_of(each.severity) + ' ' + name_of(each.key.kind) + ' ' + each.key.cause);
  }
  return found;
}

std::string why_not_judged(const model::Run& run) {
  const model::Judgement judgement = oracles::judge(run);
  EXPECT_THAT(judgement.findings, IsEmpty());
  return judgement.handlers.at(0).why.value_or("it was judged");
}

void forget_results(Trial& trial) { trial.aftermath.results.clear(); }

// Multiplies one part of each state.
void scale(model::Aftermath& seen, model::Part part, double factor) {
  for (model::Observation& observation : seen.observations) {
    model::State state = *observation.state;
    for (model::Sketch& sketch : state) {
      for (double& sum : sketch.sums) sum *= sketch.part == part ? factor : 1;
    }
    observation.state = std::make_shared<model::State>(state);
  }
}

class Twins : public testing::TestWithParam<std::pair<std::string, std::string>> {};

TEST_P(Twins, TheFaultyOneHasItsFindingAndTheOtherEarnsItsPass) {
  const model::Run faulty = saved(GetParam().first);
  const model::Run fixed = saved(GetParam().first + "_fixed");
  EXPECT_THAT(findings_of(faulty), ElementsAre("error " + GetParam().second));
  EXPECT_EQ(oracles::judge(faulty).handlers.at(0).status, model::HandlerStatus::failed);
  EXPECT_THAT(findings_of(fixed), IsEmpty());
  EXPECT_EQ(oracles::judge(fixed).verdict, Verdict::passed);
  for (const model::Run& run : {faulty, fixed}) {
    EXPECT_TRUE(oracles::still_wanted(run).empty()) << "run scripts/record-evidence";
  }
}

INSTANTIATE_TEST_SUITE_P(
    Recovery, Twins,
    testing::Values(std::pair("skip_keeps_gradients", "wrong_state backward"),
                    std::pair("stale_autocast", "stale_context autocast"),
                    std::pair("unbound_variable", "secondary_error UnboundLocalError"),
                    std::pair("leak_last_error", "leak exception"),
                    std::pair("endless_retry", "no_progress endless"),
                    std::pair("swallow_every_batch", "swallowed exit_0"),
                    std::pair("rows_repeated", "wrong_result result"),
                    std::pair("split_unweighted", "wrong_state redone"),
                    std::pair("checkpoint_half_step", "wrong_result checkpoint"),
                    std::pair("one_wording", "unrecognised_error wording")),
    [](const auto& info) { return info.param.first; });

TEST(State, ARedrawnMaskIsANoteUnlessStrict) {
  model::Run run = saved("retry_dropout_batch_norm");
  EXPECT_THAT(findings_of(run), ElementsAre("note wrong_state redrawn"));
  EXPECT_EQ(oracles::judge(run).handlers.at(0).outcomes.at(model::Treatment::redone), 1);
  run.spec.strict = true;
  EXPECT_THAT(findings_of(run), ElementsAre("error wrong_state redrawn"));
}

TEST(State, RoundingIsForgivenAndARealDifferenceAsksForMoreTrials) {
  for (const double factor : {1 + 1e-6, 2.0}) {
    model::Run run = saved("leak_last_error_fixed");
    scale(run.evidence.trials.at(2).aftermath, model::Part::gradient, factor);
    EXPECT_EQ(oracles::still_wanted(run).empty(), factor < 2);
    EXPECT_EQ(oracles::judge(run).verdict, factor < 2 ? Verdict::passed : Verdict::not_judged);
  }
}

TEST(State, IsNotJudgedWhileTheRunsToCompareWithAreMissing) {
  model::Run run = saved("skip_keeps_gradients");
  run.evidence.controls.clear();
  EXPECT_THAT(why_not_judged(run), HasSubstr("ended before the runs to compare with"));
  EXPECT_THAT(oracles::judge(run).notes, IsEmpty());
  EXPECT_THAT(oracles::still_wanted(run).controls, testing::SizeIs(3));
}

TEST(Budget, NothingIsBlamedOrPassedForWantOfTheRunsThatItCutOff) {
  for (const char* name : {"skip_keeps_gradients", "swallow_every_batch", "split_unweighted"}) {
    SCOPED_TRACE(name);
    model::Run run = saved(name);
    run.evidence.controls.clear();
    run.evidence.out_of_time = true;
    EXPECT_THAT(why_not_judged(run), HasSubstr("ended before the runs to compare with"));
    EXPECT_EQ(oracles::judge(run).verdict, Verdict::not_judged);
  }
}

TEST(State, AProgramThatDiffersFromItselfIsNotBlamed) {
  model::Run run = saved("skip_keeps_gradients");
  for (model::Control& control : run.evidence.controls) {
    if (control.key.survey) scale(control.aftermath, model::Part::parameter, 1.5);
  }
  EXPECT_THAT(why_not_judged(run), HasSubstr("differs from itself"));
}

TEST(State, EachThingThatIsMissingHasItsOwnReason) {
  const std::string name = "skip_keeps_gradients_fixed";
  EXPECT_THAT(
      why_not_judged(with_each_trial(name, [](Trial& it) { it.aftermath.observations.clear(); })),
      HasSubstr("leaves no model"));
  EXPECT_THAT(why_not_judged(with_each_trial(
                  name, [](Trial& it) { it.aftermath.failed_probe = "TypeError"; })),
              HasSubstr("could not be read: TypeError"));
  EXPECT_THAT(why_not_judged(with_each_trial(name,
                                             [](Trial& it) {
                                               it.aftermath.steps = 0;
                                               it.aftermath.exited = false;
                                             })),
              HasSubstr("each of the program's optimizers"));
  EXPECT_THAT(
      why_not_judged(with_each_trial(name, [](Trial& it) { it.aftermath.watched_files = false; })),
      HasSubstr("from a release that saved too little"));
  model::Run outside = saved(name);
  for (model::Control& control : outside.evidence.controls) control.entries.clear();
  EXPECT_THAT(why_not_judged(outside), HasSubstr("does not make that allocation inside the try"));
  model::Run without_values = saved(name);
  without_values.evidence.values = model::Values::small;
  EXPECT_THAT(why_not_judged(without_values), HasSubstr("--values all"));
  EXPECT_THAT(why_not_judged(with_each_trial("split_inference", forget_results)),
              HasSubstr("does not end within the trial"));
}

TEST(State, ATrialWithNoOtherToCompareWithIsNotJudged) {
  model::Run run = saved("skip_keeps_gradients_fixed");
  const auto first = std::find_if(run.evidence.trials.begin(), run.evidence.trials.end(),
                                  [](const Trial& trial) { return !trial.is_planned(); });
  run.evidence.trials = {Trial(*first)};
  run.evidence.trials[0].round = 0;
  EXPECT_EQ(oracles::judge(run).verdict, Verdict::not_judged);
  EXPECT_EQ(oracles::still_wanted(run).trials.begin()->nth,
            run.evidence.trials[0].key.nth.value() + 1);
}

TEST(Checks, APassingOneJudgesWhatNoProbeSees) {
  model::Run run = with_each_trial("split_inference", forget_results);
  for (Trial& trial : run.evidence.trials) trial.aftermath.checked = true;
  EXPECT_EQ(oracles::judge(run).verdict, Verdict::passed);
  model::Aftermath& seen = run.evidence.trials.at(0).aftermath;
  seen.failed_check = "2 rows for 4 inputs";
  EXPECT_THAT(findings_of(run), ElementsAre("error wrong_state check"));
}

TEST(Leaks, AreErrorsOnlyWhereTheHandlerIsAtFault) {
  using model::Holder;
  for (const auto& [holder, finding] : {std::pair(Holder::garbage, "note leak garbage"),
                                        std::pair(Holder::engine, "note leak engine")}) {
    const model::Run run = with_each_trial("leak_last_error", [by = holder](Trial& trial) {
      for (model::Held& block : trial.aftermath.at_retry) block.holder = by;
    });
    EXPECT_THAT(findings_of(run), ElementsAre(finding));
  }
}

TEST(Leaks, WhatIsStillThereTwoStepsLaterIsLostForGood) {
  const model::Run run = with_each_trial("leak_last_error", [](Trial& trial) {
    trial.aftermath.for_good = std::exchange(trial.aftermath.at_retry, {});
    for (model::Held& block : trial.aftermath.for_good) block.holder = model::Holder::program;
  });
  EXPECT_THAT(findings_of(run), ElementsAre("error leak for_good"));
}

TEST(Context, WhatTheHandlerItselfTurnsOnIsItsPolicy) {
  const model::Run run = with_each_trial(
      "stale_autocast", [](Trial& trial) { trial.aftermath.at_handler = model::Context(); });
  EXPECT_THAT(findings_of(run), IsEmpty());
}

TEST(Endings, AnErrorThatDoesNotComeAgainIsNeitherBlamedNorPassed) {
  const model::Run run = with_each_trial("unbound_variable", [](Trial& trial) {
    if (trial.role() == model::Role::repeat) trial.outcome = model::Outcome::recovered;
  });
  EXPECT_THAT(findings_of(run), IsEmpty());
  EXPECT_EQ(oracles::judge(run).verdict, Verdict::not_judged);
}

TEST(Endings, AProgramThatGoesOnTrainingHasSwallowedNothing) {
  const model::Run run =
      with_each_trial("swallow_every_batch", [](Trial& trial) { trial.aftermath.steps = 2; });
  EXPECT_THAT(why_not_judged(run), HasSubstr("not compared under --fault persistent"));
}

}  // namespace
}  // namespace oomfuzz::tests
