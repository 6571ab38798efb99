#include <gmock/gmock.h>

#include "oracles/oracles.h"
#include "tests/runs.h"

namespace oomfuzz::tests {
namespace {

using model::Kind;
using model::Verdict;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

Verdict verdict_of(const model::Fields& fields,
                   const std::optional<std::string>& module = "block.fc5") {
  model::Run run;
  const model::Attribution& attribution = add_answer(run, {"raw", fields});
  run.trials[0].truth.value().module = module;
  oracles::judge(run);
  return attribution.verdict;
}

Verdict verdict_with(const std::string& field, const model::FieldValue& value) {
  model::Fields fields = answer("backward", "block.fc5").fields;
  fields[field] = value;
  return verdict_of(fields);
}

model::Finding only_finding(model::Run& run) {
  oracles::judge(run);
  EXPECT_EQ(run.findings.size(), 1);
  return run.findings.at(0);
}

TEST(Verdict, IsExactWhenEveryReportedFieldIsRight) {
  EXPECT_EQ(verdict_with("step", 1), Verdict::exact);
  EXPECT_EQ(verdict_with("thread", "autograd"), Verdict::exact);
  EXPECT_EQ(verdict_of({{"phase", "backward"}, {"module", {}}}, std::nullopt), Verdict::exact);
}

TEST(Verdict, AcceptsOtherTrueSpellings) {
  EXPECT_EQ(verdict_with("op", "addmm"), Verdict::exact);
  EXPECT_EQ(verdict_with("source", "train.py:12"), Verdict::exact);
  EXPECT_EQ(verdict_with("root", "Net"), Verdict::exact);
  EXPECT_EQ(verdict_with("op", "mm"), Verdict::wrong);
  EXPECT_EQ(verdict_with("source", "rain.py:12"), Verdict::wrong);
}

TEST(Verdict, IsNearWhenPhaseOrModuleIsMissing) {
  EXPECT_EQ(verdict_of({{"phase", "backward"}}), Verdict::near);
  EXPECT_EQ(verdict_of({{"module", "block.fc5"}}), Verdict::near);
  EXPECT_EQ(verdict_with("module", {}), Verdict::near);
}

TEST(Verdict, IsNearForAnAncestorOrANeighbouringLeaf) {
  for (const char* module : {"", "block", "block.fc6", "block.fc4"}) {
    EXPECT_EQ(verdict_with("module", module), Verdict::near) << module;
  }
}

TEST(Verdict, IsWrongWhenAnythingIsFalse) {
  for (const char* module : {"block.fc7", "block.fc", "blo", "block.fc5.inner"}) {
    EXPECT_EQ(verdict_with("module", module), Verdict::wrong) << module;
  }
  EXPECT_EQ(verdict_with("phase", "forward"), Verdict::wrong);
  EXPECT_EQ(verdict_with("micro_batch", 0), Verdict::wrong);
  EXPECT_EQ(verdict_of({{"phase", "backward"}, {"module", ""}}, std::nullopt), Verdict::wrong);
}

TEST(Verdict, IsSilentWhenNoFieldIsGiven) {
  EXPECT_EQ(verdict_of({}), Verdict::silent);
  EXPECT_EQ(verdict_of({{"phase", {}}, {"module", {}}}, std::nullopt), Verdict::silent);
}

TEST(Verdict, AnotherRootsNameForTheModuleIsRight) {
  model::Run run;
  model::Attribution& said = add_answer(run, answer("backward", "fc5"));
  said.answer.module_aliases = {"block.fc5"};
  oracles::judge(run);
  EXPECT_EQ(said.verdict, Verdict::exact);
}

TEST(Verdict, WhereADeferredErrorSurfacedIsNear) {
  model::Run run;
  const model::Attribution& said = add_answer(run, answer("zero_grad", "fc1"));
  run.trials[0].surfaced = {.phase = model::Phase::zero_grad, .module = "fc1"};
  oracles::judge(run);
  EXPECT_EQ(said.verdict, Verdict::near);
}

TEST(Attribution, ARightToolHasNoFinding) {
  model::Run run;
  add_answer(run, answer("backward", "block.fc5"));
  add_answer(run, answer("backward", "block.fc6"));
  oracles::judge(run);
  EXPECT_THAT(run.findings, testing::IsEmpty());
}

model::Attribution& add_thread_local_answer(model::Run& run) {
  model::Attribution& said = add_answer(run, answer("forward", "fc8"));
  said.on_failing_thread = answer("backward", "block.fc6");
  said.on_witness_thread = model::Answer{};
  return said;
}

TEST(Attribution, ThreadLocalStateIsOneFindingThatReplaysTheHook) {
  model::Run run;
  add_thread_local_answer(run);
  add_thread_local_answer(run);
  run.trials[1].truth.value().activity = model::Activity::tensor_hook;
  const model::Finding finding = only_finding(run);
  EXPECT_EQ(finding.key.cause, "thread_local");
  EXPECT_THAT(finding.trials, ElementsAre(1, 0));
  EXPECT_THAT(finding.message, HasSubstr("the hook is not the cause"));
}

TEST(Attribution, SharedStateThatIsLostWhileUnwindingIsNotCalledThreadLocal) {
  model::Run run;
  model::Attribution& said = add_thread_local_answer(run);
  said.on_witness_thread = said.on_failing_thread;
  EXPECT_EQ(only_finding(run).key.cause, "lost_before_catch");
}

TEST(Attribution, AToolThatIsWrongOnTheFailingThreadTooIsNotCalledThreadLocal) {
  model::Run run;
  add_thread_local_answer(run).on_failing_thread = answer("backward", "fc1");
  run.points[0].leaf_after = "block.fc5";
  EXPECT_EQ(only_finding(run).key.cause, "wrong_phase");
}

TEST(Attribution, WithoutAPeekNoCauseIsGuessed) {
  model::Run run;
  add_answer(run, answer("forward", "fc8"));
  const model::Finding finding = only_finding(run);
  EXPECT_THAT(finding.message, Not(HasSubstr("thread-local")));
  EXPECT_THAT(finding.message, HasSubstr("peek()"));
}

TEST(Attribution, TheLastPlaceOfAnEarlierPhaseIsStaleAndAnyOtherIsNot) {
  for (const auto& [module, cause] : {std::pair("fc8", "stale"), std::pair("fc2", "wrong_phase")}) {
    model::Run run;
    add_trial(run, std::nullopt);
    run.points[0].truth = {.phase = model::Phase::forward, .module = "fc8"};
    run.points[0].leaf_after = "block.fc5";
    add_answer(run, answer("forward", module));
    EXPECT_EQ(only_finding(run).key.cause, cause);
  }
}

TEST(Attribution, SilenceInTheOptimizerIsABlindSpot) {
  model::Run run;
  add_answer(run, {});
  run.trials[0].truth = {.phase = model::Phase::optimizer_step};
  EXPECT_THAT(only_finding(run).message, HasSubstr("blind spot: the optimizer"));
}

TEST(Attribution, ErrorsComeBeforeNotes) {
  model::Run run;
  add_answer(run, {});
  add_answer(run, {});
  add_answer(run, {}).failure = "report() failed with KeyError: 'x'";
  oracles::judge(run);
  ASSERT_EQ(run.findings.size(), 2);
  EXPECT_EQ(run.findings[0].key.kind, Kind::tool_error);
  EXPECT_EQ(run.findings[1].key.kind, Kind::silent_tool);
  EXPECT_EQ(run.findings[1].severity, model::Severity::note);
}

TEST(Attribution, AToolThatWasNeverAskedIsNotBlamed) {
  model::Run run;
  add_answer(run, {}).asked = false;
  oracles::judge(run);
  EXPECT_THAT(run.findings, testing::IsEmpty());
}

}  // namespace
}  // namespace oomfuzz::tests
