// Memory of the failed entry that is alive at the retry, two steps later, or at the exit.
#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "model/wording.h"
#include "oracles/recovery/choice.h"
#include "oracles/recovery/recovery.h"
#include "oracles/recovery/work.h"

namespace oomfuzz::oracles {
namespace {

using model::Held;
using model::Holder;
using model::Point;
using model::Severity;

// Less is a loss, a counter or a batch of labels.
constexpr std::int64_t least_bytes = 4096;
constexpr double least_share_of_peak = 0.1;

struct Leak {
  const char* cause;
  Severity severity;
  const char* when;
  const char* holder;  // if no name is known
  const char* cure;
};

constexpr Leak by_exception{
    "exception", Severity::error, "at the retry", "the exception, through its traceback",
    "Leave the except block before the retry, and keep the error's text rather than the error."};
constexpr Leak for_good{"for_good", Severity::error, "two steps or calls later", "the program",
                        "Drop or clear it in the handler."};
constexpr Leak by_thread{"for_good", Severity::error, "when the program ends", "a thread",
                         "Tell that thread to stop when the attempt fails."};
constexpr Leak by_variable{"variable", Severity::note, "at the retry", "the program",
                           "Set it to None in the handler, so that the retry has the room."};
constexpr Leak by_garbage{"garbage", Severity::note, "at the retry", "a reference cycle",
                          "Call gc.collect() once the except block has ended."};
constexpr Leak by_engine{"engine", Severity::note, "at the retry", "PyTorch's autograd engine",
                         "That is PyTorch's doing, not the handler's: it keeps a failed backward's "
                         "tasks until the next."};

// Sites of which the clean run too keeps something for two steps: workspaces, caches, results.
std::set<std::string> lasting_sites(const model::Run& run) {
  std::set<std::string> sites;
  for (const Point& point : run.evidence.points) {
    if (!point.freed_in_step || *point.freed_in_step >= point.truth.step + 2) {
      sites.insert(point.target.site);
    }
  }
  return sites;
}

// What the clean run too keeps until the last of those feeds of the trial. That is everything,
// unless two of them were later work.
std::function<bool(const Point&)> kept_through_calls(const Guarded& guarded, int feeds) {
  const Feeds after = feeds_between(guarded.subject.trial.aftermath, 0, feeds);
  const auto later = std::count_if(after.begin(), after.end(), [&](const model::Feed& feed) {
    return guarded.is_later_work(feed);
  });
  const auto& entries = guarded.survey.entries;
  const model::Entry* next = &guarded.entry + 1;
  const bool is_known =
      later >= 2 && next < entries.data() + entries.size() && guarded.is_later_work(after.back());
  return [until = is_known ? next->last : 0](const Point& point) {
    return point.freed_after.value_or(INT64_MAX) > until;
  };
}

// What is held by threads that would have ended with no fault. A worker that lives on in any case
// may keep its last piece of work.
std::vector<Held> stranded(const Guarded& guarded) {
  const model::Aftermath& seen = guarded.subject.trial.aftermath;
  const model::Aftermath& usual = guarded.survey.aftermath;
  if (!seen.retried || !usual.exited || usual.failed_probe) return {};
  std::vector<Held> held = seen.for_good;
  std::erase_if(held, [&](const Held& block) {
    return std::ranges::count(usual.for_good, block.name, &Held::name) > 0;
  });
  return held;
}

// Its retry, inside the except block, has taken nothing of the device, as on the CPU.
bool needs_no_room(const model::Aftermath& seen) {
  return std::ranges::any_of(seen.results, [](const model::Result& it) {
    return it.has_fault && it.depth == 0 && it.scope == model::Scope::statement && !it.raised &&
           it.end_feed > 0 && it.bytes == 0;
  });
}

class LeakJudge {
 public:
  LeakJudge(Inquiry& inquiry, const Subject& subject, const model::Entry& entry)
      : inquiry_(inquiry),
        points_(inquiry.run().evidence.points),
        subject_(subject),
        entry_(entry) {
    // Without workspaces, which can be far larger than a small entry: those that are never freed,
    // and those that are freed before the next allocation.
    for (std::int64_t nth = entry.first;
         const std::int64_t live : model::live_bytes(points_, entry.first, entry.last, false)) {
      const Point& point = points_.at(nth++ - 1);
      peak_ = std::max(peak_, live - (point.freed_after == point.nth ? point.bytes : 0));
    }
  }

  // True if it found that leak.
  bool weigh(const Leak& leak, const std::vector<Held>& blocks, Holder holder,
             const std::function<bool(const Point&)>& clean_run_keeps = {}) {
    std::int64_t total = 0;
    const Point* largest = nullptr;
    const Held* named = nullptr;
    for (const Held& block : blocks) {
      if (block.holder != holder || block.nth < entry_.first || block.nth > subject_.nth) continue;
      const Point& point = points_.at(block.nth - 1);
      if (point.bytes != block.bytes) continue;  // two GPUs took turns in another order
      const bool counts = !clean_run_keeps || !clean_run_keeps(point);
      // What leads to the rest may itself be small, and kept by the clean run too.
      if (!block.name.empty() && (named == nullptr || block.bytes > named->bytes)) named = &block;
      if (!counts) continue;
      total += block.bytes;
      if (largest == nullptr || point.bytes > largest->bytes) largest = &point;
    }
    if (largest == nullptr || total <= least_bytes ||
        static_cast<double>(total) <= least_share_of_peak * static_cast<double>(peak_)) {
      return false;
    }
    const auto& source = largest->truth.source;
    inquiry_.find(
        subject_.key(model::Kind::leak, leak.cause), leak.severity, &subject_.trial,
        fmt::format("{}{} of the failed attempt is still alive {}, held by {}. The largest "
                    "block, of {}, was allocated in {}{}. {}",
                    subject_.opening(), model::size_in_words(total), leak.when,
                    named != nullptr ? named->name : leak.holder,
                    model::size_in_words(largest->bytes), model::in_words(largest->truth),
                    source ? " (" + model::without_folder(*source) + ")" : "", leak.cure),
        static_cast<double>(total));
    return true;
  }

 private:
  Inquiry& inquiry_;
  const model::Points& points_;
  const Subject& subject_;
  const model::Entry& entry_;
  std::int64_t peak_ = 0;
};

}  // namespace

void judge_leaks(Inquiry& inquiry) {
  using model::Fault;
  const model::Run& run = inquiry.run();
  // Finding the holder frees memory, which would relieve the pressure; the same point is run anew.
  const Fault fault = run.spec.fault == Fault::pressure ? Fault::once : run.spec.fault;
  if (fault != Fault::once && fault != Fault::none) return;
  const auto lasting = lasting_sites(run);
  for (const Subject& subject : subjects_of(inquiry, fault)) {
    const auto guarded = guarded_by(inquiry, subject);
    if (!guarded || model::ends_thread(subject.handler)) continue;
    const model::Entry* entry = &guarded->entry;
    const model::Aftermath& seen = subject.trial.aftermath;
    if (seen.retried && !seen.failed_probe) {
      inquiry.ruling(subject.trial).compared.insert(model::Aspect::memory);
    }
    LeakJudge judge(inquiry, subject, *entry);
    if (!needs_no_room(seen)) judge.weigh(by_exception, seen.at_retry, Holder::exception);
    judge.weigh(by_garbage, seen.at_retry, Holder::garbage);
    judge.weigh(by_engine, seen.at_retry, Holder::engine);
    const auto keeps = seen.held_after_feeds ? kept_through_calls(*guarded, *seen.held_after_feeds)
                                             : [&](const Point& point) {
                                                 return lasting.contains(point.target.site);
                                               };
    if (judge.weigh(for_good, seen.for_good, Holder::program, keeps)) continue;
    const auto outlives_entry = [&](const Point& point) {
      return !point.freed_after || *point.freed_after > entry->last;
    };
    if (judge.weigh(by_thread, stranded(*guarded), Holder::thread, outlives_entry)) continue;
    inquiry.ruling(subject.trial).holds_much =
        judge.weigh(by_variable, seen.at_retry, Holder::program, outlives_entry);
  }
}

}  // namespace oomfuzz::oracles
