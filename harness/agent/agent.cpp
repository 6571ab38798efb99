#include "harness/agent/agent.h"

#include "harness/model/errors.h"
#include "injectors/cpu_allocator.h"
#include "injectors/cuda_allocator.h"

namespace oomfuzz::agent {
namespace {

using injectors::Decision;
using records::Ending;
using records::Purpose;

// The request that this thread is making.
struct Pending {
  std::int64_t nth = 0;  // 0 if it is not counted
  bool chosen = false;
  model::Failure failure;
};
thread_local Pending pending;

std::shared_ptr<void> inject(model::Device device, injectors::Observer& observer) {
  if (device == model::Device::cpu) return std::make_shared<injectors::CpuInjector>(observer);
#ifdef OOMFUZZ_HAS_CUDA
  return std::make_shared<injectors::CudaInjector>(observer);
#else
  throw model::HarnessError("this build has the cpu device only");
#endif
}

}  // namespace

Agent::Agent(records::Job job, model::Device device, truth::Language& language, Channel& channel,
             Host& host)
    : job_(std::move(job)),
      channel_(channel),
      host_(host),
      recording_(job_.purpose == Purpose::census),
      trigger_(job_.target),
      tracker_(language, *this),
      injector_(inject(device, *this)) {}

Decision Agent::on_request(const injectors::Request& request) {
  pending.nth = 0;
  const bool wanted = job_.purpose == Purpose::census ? recording_.load() : !fired_;
  if (!wanted || !truth::Tracker::watching()) return Decision::grant;

  truth::Place place = tracker_.locate(request.device_index);
  const std::lock_guard lock(mutex_);
  auto [nth, target, fires] = trigger_.count(place.site);
  const auto bytes = static_cast<std::int64_t>(request.bytes);
  if (recording_) {
    channel_.send(records::Allocated{{nth, bytes, target, place.truth, place.leaf_before}});
  }
  pending = {nth,
             fires,
             {bytes, std::move(target), std::move(place.truth), std::move(place.operators),
              std::move(place.leaf_before)}};
  if (!fires) return Decision::grant;
  fire();
  return Decision::fail;
}

void Agent::fire() {
  fault_step_ = pending.failure.truth.step;
  fired_ = true;
  channel_.send(records::Fired{pending.failure});
}

void Agent::on_granted(const void* address) {
  if (pending.nth == 0 || !recording_) return;
  const std::lock_guard lock(mutex_);
  live_[address] = pending.nth;
}

void Agent::on_failed(std::string_view message) {
  if (pending.nth == 0) return;
  if (job_.purpose == Purpose::census) {
    channel_.send(records::RanOut{});
    channel_.send(records::Freed{pending.nth});
    return;
  }
  if (!pending.chosen) {
    const std::lock_guard lock(mutex_);
    if (job_.target || fired_) return;
    fire();
  }
  host_.on_fault(message);
}

void Agent::on_uninjectable(std::string_view reason) {
  host_.stop({Ending::broke, model::Error{"cannot inject the fault", std::string(reason)}});
}

void Agent::on_freed(const void* address) noexcept {
  if (!recording_ || !truth::Tracker::installed()) return;
  const std::lock_guard lock(mutex_);
  if (const auto block = live_.extract(address)) channel_.send(records::Freed{block.mapped()});
}

void Agent::on_leaf(const truth::Module& leaf) {
  // Also past the recorded steps: the leaf that follows the last point belongs to the next step.
  if (job_.purpose == Purpose::census) channel_.send(records::LeafRan{leaf.name});
}

void Agent::on_step(int steps_completed) {
  if (job_.point_steps && steps_completed >= *job_.point_steps) recording_ = false;
  const auto last = fired_ ? fault_step_ + records::steps_after_fault : job_.stop_step;
  if (last && steps_completed >= *last) host_.stop({Ending::stopped_at_step});
}

void Agent::on_pass(int passes_since_step) {
  if (job_.stop_passes && passes_since_step > *job_.stop_passes) host_.stop({Ending::stopped_idle});
}

}  // namespace oomfuzz::agent
