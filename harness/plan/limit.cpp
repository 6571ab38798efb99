#include "harness/plan/limit.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "model/wording.h"

namespace oomfuzz::harness {
namespace {

using Points = std::vector<std::int64_t>;

auto kind_of(const model::Truth& truth, std::set<std::string> uses) {
  return std::tuple(std::move(uses), truth.source, truth.phase, truth.activity, truth.thread,
                    truth.device_index, truth.step > 0, truth.micro_batch > 0);
}

using Kinds = std::map<decltype(kind_of({}, {})), Points>;

// What small kinds do not need goes to the others.
std::int64_t share_of(const Kinds& kinds, std::int64_t limit) {
  std::multiset<std::int64_t> sizes;
  for (const auto& [kind, points] : kinds) sizes.insert(std::ssize(points));
  for (std::int64_t left = std::ssize(sizes); const std::int64_t size : sizes) {
    if (size * left > limit) return std::max<std::int64_t>(limit / left, 2);
    limit -= size;
    --left;
  }
  return *sizes.rbegin();
}

using Operators = std::set<std::pair<model::Phase, std::optional<std::string>>>;

// The ends, and then each time the point that is farthest from those taken. An operator that has
// not been `tried` goes first, since even steps through repeated layers can miss one altogether.
Points spread(const model::Points& census, const Points& points, std::int64_t share,
              Operators& tried) {
  const std::int64_t count = std::ssize(points);
  const auto operator_at = [&](std::int64_t place) {
    const model::Truth& truth = census.at(points[place] - 1).truth;
    return std::pair(truth.phase, truth.op);
  };
  std::vector<std::int64_t> distances(count, count);
  Points taken;
  for (std::int64_t next = 0; std::ssize(taken) < std::min(share, count);) {
    taken.push_back(points[next]);
    tried.insert(operator_at(next));
    std::pair<bool, std::int64_t> best;
    for (std::int64_t place = 0, last = next; place < count; ++place) {
      distances[place] = std::min(distances[place], std::abs(place - last));
      const std::pair worth(taken.size() > 1 && !tried.contains(operator_at(place)),
                            distances[place]);
      if (worth > best) std::tie(best, next) = std::pair(worth, place);
    }
  }
  return taken;
}

// A tool is graded at every site, and those options say what to try.
std::optional<int> limit_of(const model::Spec& spec) {
  const model::Selection& selection = spec.selection;
  if (selection.per_handler) return selection.per_handler;
  if (!spec.seeks_handlers || !spec.tools.empty() || selection.per_phase ||
      !selection.sites.empty() || !selection.modules.empty())
    return std::nullopt;
  return model::default_per_handler;
}

}  // namespace

std::optional<std::string> limit_handlers(model::Run& run) {
  const std::optional<int> limit = limit_of(run.spec);
  if (!limit || !run.plan.thinned) return std::nullopt;
  std::map<std::set<std::string>, Kinds> by_handlers;
  std::set<std::int64_t> kept;
  for (const std::int64_t nth : run.plan.points) {
    std::set<std::string> handlers;
    std::set<std::string> uses;
    for (const model::Guard& guard : run.evidence.guards) {
      if (!guard.covers(nth)) continue;
      handlers.insert(guard.handler.id);
      uses.insert(guard.use);
    }
    if (handlers.empty()) {
      kept.insert(nth);  // its trial ends at once
    } else {
      by_handlers[handlers][kind_of(run.evidence.points.at(nth - 1).truth, uses)].push_back(nth);
    }
  }
  for (const auto& [handlers, kinds] : by_handlers) {
    const std::int64_t share = share_of(kinds, *limit);
    Operators tried;
    for (const auto& [kind, points] : kinds)
      std::ranges::copy(spread(run.evidence.points, points, share, tried),
                        std::inserter(kept, kept.end()));
  }
  const std::int64_t before = std::ssize(run.plan.points);
  run.plan.points = {kept.begin(), kept.end()};
  run.plan.left_out = before - std::ssize(kept);
  if (run.plan.left_out == 0) return std::nullopt;
  return fmt::format(
      "Of {} at different sites, {} were planned, spread over the work of each handler. A "
      "bug that shows at only a few sites can be missed. --per-handler raises the limit from {}.",
      model::counted(before, "point"), kept.size(), *limit);
}

}  // namespace oomfuzz::harness
