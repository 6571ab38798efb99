#include "harness/sweep/replay.h"

#include <gtest/gtest.h>

namespace oomfuzz::sweep {
namespace {

const model::Trial trial{.key = {.nth = 3, .tool = "mine"}, .target = model::Target{"abc", 2}};

std::string replay_on(model::Device device, const Request& request) {
  model::Run run{.device = device, .trials = {trial}};
  run.invocation = invocation_of(request, run, false);
  return replay_command(run, {.trials = {0}});
}

TEST(Replay, NamesOneTrialAndQuotesTheProgram) {
  const Request request{.program = {{"/my work/train.py", "it's $HOME", ""}},
                        .tools = {{"other", "/other.py"}, {"mine", "/mine.py"}}};
  EXPECT_EQ(replay_on(model::Device::cpu, request),
            "oomfuzz --device cpu --site abc --occurrence 2 --tool /mine.py "
            "'/my work/train.py' 'it'\\''s $HOME' ''");
}

TEST(Replay, KeepsWhatIsNeededToReachThePoint) {
  const Request request{
      .program = {{"/s/hook.py", "--flag"}, "hook"},
      .device = {.gpus = 2, .gpu = "RTX 4090", .limits = {1 << 30, 5, 1 << 20, 2}},
      .steps = 9,
      .steps_chosen = true,
      .tools = {{"mine", "/s/mine.py", true}},
      .timeout = 1.5};
  EXPECT_EQ(replay_on(model::Device::vgpu, request),
            "oomfuzz --device vgpu --gpus 2 --gpu 'RTX 4090' --capacity 1024MiB "
            "--reserve 5 --neighbour 1MiB@2 --steps 9 --site abc --occurrence 2 --tool mine "
            "--timeout 1.5 --scenario hook -- --flag");
}

}  // namespace
}  // namespace oomfuzz::sweep
