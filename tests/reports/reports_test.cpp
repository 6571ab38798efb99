#include <gmock/gmock.h>

#include "oracles/oracles.h"
#include "reports/exit_status.h"
#include "reports/terminal.h"
#include "tests/runs.h"

namespace oomfuzz::tests {
namespace {

using reports::ExitStatus;
using testing::HasSubstr;
using testing::Not;

model::Run judged(const model::Answer& said) {
  model::Run run{
      .program = "train.py", .device = model::Device::vgpu, .torch = "2.14.1", .tools = {{"tool"}}};
  add_answer(run, said);
  run.selected = 7;
  oracles::judge(run);
  for (model::Finding& finding : run.findings) finding.replay = "oomfuzz --nth 1 train.py";
  return run;
}

ExitStatus status_of(const model::Run& run) { return reports::conclude({run}).status; }

TEST(Terminal, ShowsDeviceCoverageTruthAnswerAndReplay) {
  const std::string text = reports::render(judged(answer("forward", "fc8")), "bin/oomfuzz");
  for (const char* part :
       {"vgpu", "a virtual GPU", "tried 1 of 7", "New error", "truth: backward, module block.fc5",
        "train.py:12", "\"forward_fc8\", wrong", "Replay: bin/oomfuzz --nth 1 train.py"}) {
    EXPECT_THAT(text, HasSubstr(part));
  }
}

TEST(Terminal, APointThatDidNotFireIsNotCountedAsTried) {
  model::Run run = judged(answer("backward", "block.fc5"));
  run.trials[0].fired = false;
  EXPECT_THAT(reports::render(run), HasSubstr("tried 0 of 7"));
}

TEST(Terminal, AProgramsControlCharactersStayText) {
  const std::string text = reports::render(judged(answer("forward", "\033[2J")));
  EXPECT_THAT(text, Not(HasSubstr("\033")));
  EXPECT_THAT(text, HasSubstr("\\x1b[2J"));
}

TEST(ExitStatus, ARunThatAsksForNoFaultDoesNotVouchForOnesThatDo) {
  model::Run by_itself = judged(answer("backward", "block.fc5"));
  by_itself.fault = model::Fault::none;
  const model::Run empty{.problem = "No allocation matches"};
  EXPECT_EQ(status_of(by_itself), ExitStatus::passed);
  EXPECT_EQ(reports::conclude({empty, by_itself}).status, ExitStatus::nothing_tested);
}

TEST(ExitStatus, OnlyANewErrorFails) {
  model::Run wrong = judged(answer("forward", "fc8"));
  EXPECT_EQ(status_of(wrong), ExitStatus::findings);
  wrong.findings.at(0).known = true;
  EXPECT_EQ(status_of(wrong), ExitStatus::passed);
  EXPECT_EQ(status_of(judged({})), ExitStatus::passed);
}

TEST(ExitStatus, AKnownErrorThatHasGoneFailsAndANoteDoesNot) {
  model::Run run = judged(answer("backward", "block.fc5"));
  run.gone = {{.severity = model::Severity::note}};
  EXPECT_EQ(status_of(run), ExitStatus::passed);
  run.gone = {{.severity = model::Severity::error}};
  EXPECT_EQ(status_of(run), ExitStatus::findings);
}

TEST(ExitStatus, NoFaultFiredIsNoPassUnlessNoneWasAskedFor) {
  model::Run run;
  add_trial(run, std::nullopt).fired = false;
  EXPECT_EQ(status_of(run), ExitStatus::nothing_tested);
  run.fault = model::Fault::none;
  EXPECT_EQ(status_of(run), ExitStatus::passed);
  run.problem = "it allocates nothing";
  EXPECT_EQ(status_of(run), ExitStatus::nothing_tested);
}

TEST(ExitStatus, ASweepThatBrokeOffIsNoPass) {
  model::Run run = judged(answer("backward", "block.fc5"));
  run.complete = false;
  EXPECT_EQ(status_of(run), ExitStatus::nothing_tested);
}

}  // namespace
}  // namespace oomfuzz::tests
