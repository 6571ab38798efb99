#include "harness/plan/limit.h"

#include <gmock/gmock.h>

namespace oomfuzz::harness {
namespace {

using model::Phase;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Optional;
using testing::SizeIs;

// Every point is planned, and one handler covers them all.
model::Run run_with(const std::vector<std::pair<Phase, int>>& phases, std::optional<int> limit) {
  model::Run run{.spec = {.selection = {.per_handler = limit}, .seeks_handlers = true},
                 .plan = {.thinned = true}};
  for (const auto& [phase, count] : phases) {
    for (int each = 0; each < count; ++each) {
      run.plan.points.push_back(std::ssize(run.plan.points) + 1);
      run.evidence.points.push_back({.nth = run.plan.points.back(), .truth = {.phase = phase}});
    }
  }
  run.evidence.guards.push_back({{"a"}, "", {{1, run.plan.points.back()}}});
  return run;
}

TEST(Limit, ASmallPhaseIsKeptWholeAndALargeOneIsSampledEvenly) {
  auto run = run_with({{Phase::forward, 101}, {Phase::optimizer_step, 3}}, 8);
  EXPECT_THAT(limit_handlers(run), Optional(HasSubstr("Of 104 points at different sites, 8 were")));
  EXPECT_EQ(run.plan.left_out, 96);
  EXPECT_THAT(run.plan.points, ElementsAre(1, 26, 51, 76, 101, 102, 103, 104));
}

TEST(Limit, ARareOperatorGoesBeforeAnotherOfTheUsualOnes) {
  auto run = run_with({{Phase::forward, 101}}, 4);
  run.evidence.points[1].truth.op = "aten::sum";
  limit_handlers(run);
  EXPECT_THAT(run.plan.points, ElementsAre(1, 2, 51, 101));
}

TEST(Limit, EachLineOfTheProgramKeepsItsEnds) {
  auto run = run_with({{Phase::forward, 12}}, 1);
  for (model::Point& point : run.evidence.points)
    point.truth.source = "train.py:" + std::to_string((point.nth - 1) / 4);
  limit_handlers(run);
  EXPECT_THAT(run.plan.points, ElementsAre(1, 4, 5, 8, 9, 12));
}

TEST(Limit, EachHandlerHasItsOwnAndPointsOutsideHaveNone) {
  auto run = run_with({{Phase::forward, 13}}, 2);
  run.evidence.guards = {{{"a"}, "", {{1, 5}}}, {{"b"}, "", {{6, 10}}}};
  limit_handlers(run);
  EXPECT_THAT(run.plan.points, ElementsAre(1, 5, 6, 10, 11, 12, 13));
}

TEST(Limit, APlanWithinTheDefaultIsLeftAsItIs) {
  auto run = run_with({{Phase::forward, 60}, {Phase::backward, 4}}, {});
  EXPECT_EQ(limit_handlers(run), std::nullopt);
  EXPECT_THAT(run.plan.points, SizeIs(64));
}

TEST(Limit, TheDefaultYieldsToToolsAndToOptionsThatSayHowMuchToTry) {
  const auto planned = [](void (*change)(model::Run&)) {
    auto run = run_with({{Phase::forward, 200}}, {});
    change(run);
    limit_handlers(run);
    return run.plan.points.size();
  };
  EXPECT_EQ(planned([](model::Run&) {}), 64);
  EXPECT_EQ(planned([](model::Run& run) { run.plan.thinned = false; }), 200);
  EXPECT_EQ(planned([](model::Run& run) { run.spec.tools.emplace_back(); }), 200);
  EXPECT_EQ(planned([](model::Run& run) { run.spec.selection.per_phase = 300; }), 200);
}

}  // namespace
}  // namespace oomfuzz::harness
