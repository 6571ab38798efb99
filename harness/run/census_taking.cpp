#include "harness/run/census_taking.h"

#include <fmt/format.h>

#include "harness/plan/jobs.h"
#include "harness/run/batch.h"
#include "model/wording.h"
#include "system/downloads.h"

namespace oomfuzz::harness {
namespace {

bool holds_a_file(const std::filesystem::path& folder) {
  std::error_code missing;
  return std::ranges::any_of(std::filesystem::recursive_directory_iterator(folder, missing),
                             [](const auto& entry) { return entry.is_regular_file(); });
}

class CensusTaker {
 public:
  CensusTaker(Worker& worker, model::Run& run, Listener& listener)
      : spec_(run.spec), worker_(worker), run_(run), listener_(listener) {}

  Census take() && {
    listener_.on_progress("Taking the census", 0, 0);
    take_first();
    if (give_up_stand_ins()) take_once();
    if (reach_late_handlers()) take_once();
    if (compiling_remark_) census_.remarks.insert(*compiling_remark_);
    // A handler that changes a shape makes its trial compile.
    census_.seconds = std::max(census_.seconds, compiling_seconds_);
    return std::move(census_);
  }

 private:
  // See system/downloads.h. They stay only if the program does the same when it finds them there.
  void take_first() {
    const auto draft = worker_.scratch() / system::draft_of_downloads;
    const auto kept = worker_.scratch() / system::kept_downloads;
    std::filesystem::create_directory(draft);
    take_from_caches();
    if (census_.failure || std::filesystem::is_empty(draft)) return system::remove_tree(draft);
    std::filesystem::rename(draft, kept);
    Census first = std::move(census_);
    take_once();
    if (!census_.failure && std::ranges::equal(first.points, census_.points, {},
                                               &model::Point::target, &model::Point::target)) {
      census_.remarks.emplace(
          "What the program downloaded in its first run was kept for its other runs, until the end "
          "of this sweep.");
      return;
    }
    system::remove_tree(kept);
    census_ = std::move(first);
    census_.remarks.emplace(
        "The program uses the network, and behaves differently when it finds the files of an "
        "earlier run, so none were kept. Run it once by itself, so that it has nothing to "
        "download.");
  }

  // Every later run finds its compiled code in the caches, and must allocate as the census has.
  void take_from_caches() {
    take_once();
    if (census_.failure || !holds_a_file(worker_.scratch() / system::compiled_folder)) return;
    const Census cold = std::move(census_);
    take_once();
    compiling_seconds_ = cold.seconds;
    const auto count = [](const Census& census) {
      return std::ranges::count(census.points, model::Activity::compile,
                                [](const model::Point& each) { return each.truth.activity; });
    };
    if (count(cold) > count(census_)) {
      compiling_remark_ = fmt::format(
          "Compiling with empty caches made {}, which no later run repeats. With "
          "TORCHINDUCTOR_FORCE_DISABLE_CACHES=1 every run compiles anew, and they are points too.",
          model::counted(count(cold) - count(census_), "further allocation"));
    }
  }

  void take_once() {
    for (const bool buffers : {true, false}) {
      formats::Job job = census_job(run_);
      job.buffers = buffers;
      CensusReader reader;
      const auto take = [&](formats::Event&& event) {
        if (std::holds_alternative<formats::StartsPython>(event) && !reader.has_points() &&
            listener_.seeks_launcher()) {
          throw MayBeLauncher();
        }
        reader.add(std::move(event));
      };
      const Transcript transcript =
          run_job(worker_, job, spec_.timeout.value_or(census_timeout), take,
                  [&] { listener_.on_progress("Taking the census", 0, 0); });
      census_ = std::move(reader).finish(transcript);
      // A program that leaves by os._exit takes its last events with it.
      if (transcript.timed_out || transcript.last<formats::Ended>() != nullptr) return;
    }
  }

  bool give_up_stand_ins() {
    const std::optional<bool> are_faithful = census_.stand_ins_are_faithful;
    const bool has_failed = census_.failure && !census_.timed_out;
    return run_.evidence.needs_loader_workers = are_faithful && (!*are_faithful || has_failed);
  }

  // False if the census has a point under each handler that it saw.
  bool reach_late_handlers() {
    model::Evidence& evidence = run_.evidence;
    if (census_.failure) return false;
    for (const formats::Guarded& late : census_.unlisted) {
      std::vector<model::Range>& steps = evidence.late_steps;
      if (census_.ending == formats::Ending::stopped_idle) evidence.late_calls = late.calls;
      if (late.step < spec_.steps.count) continue;
      if (!steps.empty() && steps.back().last + 1 >= late.step) {
        steps.back().last = late.step + 1;
      } else {
        steps.push_back({late.step, late.step + 1});
      }
    }
    return !census_.unlisted.empty();
  }

  const model::Spec& spec_;
  Worker& worker_;
  model::Run& run_;
  Listener& listener_;
  Census census_;
  double compiling_seconds_ = 0;
  std::optional<std::string> compiling_remark_;
};

}  // namespace

Census take_census(Worker& worker, model::Run& run, Listener& listener) {
  return CensusTaker(worker, run, listener).take();
}

}  // namespace oomfuzz::harness
