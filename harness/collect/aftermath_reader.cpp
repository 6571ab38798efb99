#include "harness/collect/aftermath_reader.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "harness/collect/census.h"

namespace oomfuzz::harness {
namespace {

using formats::Ending;

std::vector<model::Entry> entries_in(const Transcript& transcript, int steps) {
  std::vector<model::Entry> entries;
  for (const formats::Event& event : transcript.events) {
    if (const auto* began = std::get_if<formats::EntryBegan>(&event)) {
      // Until it ends, it lasts as long as the run.
      entries.push_back({began->first, INT64_MAX, steps - began->step, began->context});
    } else if (const auto* ended = std::get_if<formats::EntryEnded>(&event)) {
      model::Entry& entry = entries.at(ended->entry);
      entry.last = ended->last;
      entry.steps -= steps - ended->step;
      entry.at_exit = ended->context;
    } else if (const auto* fed = std::get_if<formats::EntryFedBackward>(&event)) {
      entries.at(fed->entry).feeds_backward = true;
    }
  }
  std::erase_if(entries, [](const model::Entry& entry) { return entry.last < entry.first; });
  return entries;
}

// A further fault spoils the feed that it strikes, or else the one before it.
class Interruptions {
 public:
  void before(const formats::Event& event, std::vector<model::Feed>& feeds) {
    const auto* fed = std::get_if<formats::Fed>(&event);
    if (std::holds_alternative<formats::Stepped>(event)) settled_ = feeds.size();
    if (std::holds_alternative<formats::FailedAgain>(event) && feeds.size() > settled_ && !spoilt_)
      spoilt_ = !std::exchange(feeds.back().interrupted, true);
    if (fed == nullptr) return;
    if (std::exchange(spoilt_, false) && fed->feed.interrupted) feeds.back().interrupted = false;
  }

 private:
  std::size_t settled_ = 0;  // feeds whose step has been taken
  bool spoilt_ = false;      // the last one, unless the next turns out to be the one struck
};

template <typename T>
std::shared_ptr<const T> pooled(std::multimap<double, std::shared_ptr<const T>>& pool,
                                double digest, const T& value) {
  for (auto [known, end] = pool.equal_range(digest); known != end; ++known) {
    if (*known->second == value) return known->second;
  }
  return pool.emplace(digest, std::make_shared<const T>(value))->second;
}

}  // namespace

void AftermathReader::add(const formats::Observed& observed, model::Aftermath& seen) {
  using formats::Moment;
  if (observed.moment == Moment::handler) {
    seen.at_handler = observed.context;
  } else if (observed.context) {
    seen.observations.push_back({observed.step, observed.moment == Moment::exit,
                                 observed.dropped_optimizer, *observed.context,
                                 observed.state ? shared(*observed.state) : nullptr,
                                 observed.moment == Moment::update, observed.rebuilt, observed.nth,
                                 static_cast<int>(seen.feeds.size())});
  }
  if (observed.held && observed.moment == Moment::retry) {
    seen.at_retry = *observed.held;
  } else if (observed.held && observed.moment == Moment::exit) {
    seen.for_good.insert(seen.for_good.end(), observed.held->begin(), observed.held->end());
  } else if (observed.held) {
    seen.for_good = *observed.held;
    seen.held_after_feeds.reset();
    if (observed.moment == Moment::later) seen.held_after_feeds = std::ssize(seen.feeds);
  }
  for (const formats::Left& file : observed.files) {
    model::Result& result = seen.results.emplace_back(file.result);
    result.leaves = shared(file.leaves);
    result.end_feed = static_cast<int>(seen.feeds.size());
  }
  if (observed.written) seen.written = observed.written;
  if (observed.failed_check) seen.failed_check = observed.failed_check;
  seen.checked |= observed.checked;
  seen.half_precision |= observed.half_precision;
}

model::Aftermath AftermathReader::read(const Transcript& transcript) {
  model::Aftermath seen;
  Interruptions interruptions;
  model::Handler statement;
  for (const formats::Event& event : transcript.events) {
    interruptions.before(event, seen.feeds);
    if (const auto* observed = std::get_if<formats::Observed>(&event)) {
      add(*observed, seen);
    } else if (const auto* fed = std::get_if<formats::Fed>(&event)) {
      seen.feeds.push_back(fed->feed);
    } else if (const auto* left = std::get_if<formats::Left>(&event)) {
      seen.results.emplace_back(left->result).leaves = shared(left->leaves);
    } else if (const auto* rewound = std::get_if<model::Rewound>(&event)) {
      seen.rewound = {seen.rewound.drew || rewound->drew,
                      seen.rewound.advanced || rewound->advanced};
    } else if (const auto* handled = std::get_if<formats::Handled>(&event)) {
      // Those were of a statement that the error has only passed.
      if (std::exchange(statement, handled->handler.statement()) != handled->handler.statement())
        std::erase_if(seen.results, [](auto& each) { return each.scope != model::Scope::rescue; });
      if (std::count(seen.met.begin(), seen.met.end(), handled->handler) == 0)
        seen.met.push_back(handled->handler);
    } else if (const auto* resumed = std::get_if<formats::Resumed>(&event)) {
      seen.retry_site = resumed->site;
      seen.retry_bytes = resumed->bytes;
    }
    seen.failures += std::holds_alternative<formats::FailedAgain>(event) ? 1 : 0;
    seen.retried |= std::holds_alternative<formats::Retried>(event);
    seen.steps += std::holds_alternative<formats::Stepped>(event) ? 1 : 0;
  }
  if (const auto* failed = transcript.last<formats::ProbeFailed>()) {
    seen = {.met = seen.met,
            .written = seen.written,
            .retried = seen.retried,
            .checked = seen.checked,
            .failed_check = seen.failed_check,
            .failed_probe = failed->text,
            .steps = seen.steps};
  }
  seen.accord = transcript.accord;
  seen.blocked = transcript.blocked;
  const auto* ended = transcript.last<formats::Ended>();
  if (ended != nullptr) seen.last_error = ended->last_error;
  seen.exited = ended == nullptr || ended->ending == Ending::finished;
  seen.endless = ended != nullptr && ended->ending == Ending::stopped_failing;
  seen.deliberate = ended != nullptr && ended->ending == Ending::gave_up_later;
  return seen;
}

model::Control AftermathReader::read_control(const model::ControlKey& key,
                                             const Transcript& transcript) {
  CensusReader reader;
  for (formats::Event event : transcript.events) reader.add(std::move(event));
  Census census = std::move(reader).finish(transcript);
  model::Control control{key, census.failure.has_value(), census.failure.value_or(""),
                         read(transcript)};
  if (const auto* ended = transcript.last<formats::Ended>(); ended != nullptr && ended->error) {
    control.failure = ended->error->type + ": " + ended->error->message;
  }
  const auto& observations = control.aftermath.observations;
  control.aftermath.steps = observations.empty() ? 0 : observations.back().step;
  control.entries = entries_in(transcript, control.aftermath.steps);
  control.points = std::move(census.points);
  control.timed_out = transcript.timed_out;
  control.shares_set_up = transcript.fork != model::Fork::at_start;
  return control;
}

std::shared_ptr<const model::State> AftermathReader::shared(const model::State& state) {
  double digest = 0;
  for (const model::Sketch& sketch : state)
    digest = std::accumulate(sketch.sums.begin(), sketch.sums.end(), digest);
  return pooled(states_, digest, state);
}

std::shared_ptr<const model::Leaves> AftermathReader::shared(const model::Leaves& leaves) {
  double digest = 0;
  for (const model::Value& leaf : leaves)
    digest = std::accumulate(leaf.numbers.begin(), leaf.numbers.end(), digest);
  return pooled(leaves_, digest, leaves);
}

}  // namespace oomfuzz::harness
