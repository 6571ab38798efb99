#include "harness/worker/recovery_watch.h"

#include <ATen/record_function.h>
#include <c10/core/impl/LocalDispatchKeySet.h>
#include <pybind11/stl.h>

#include <algorithm>

#include "harness/worker/interpreter.h"

namespace py = pybind11;

namespace oomfuzz::worker {
namespace {

using records::Purpose;

// The engine's threads are not paused, but they take this over from whoever calls them.
class Unwatched {
  truth::Tracker::Pause pause_;
  at::DisableRecordFunctionGuard profiler_;
};

std::vector<probes::Block> live_blocks(agent::Agent& agent) {
  std::vector<probes::Block> blocks;
  agent.for_each_point_alive([&](const void* address, std::int64_t nth, std::size_t bytes) {
    blocks.push_back({address, nth, static_cast<std::int64_t>(bytes)});
  });
  // Addresses differ from run to run, and must not decide which holder is named.
  std::sort(blocks.begin(), blocks.end(),
            [](const auto& a, const auto& b) { return a.nth < b.nth; });
  return blocks;
}

}  // namespace

RecoveryWatch::RecoveryWatch(const records::Job& job, const py::object& finder, agent::Agent& agent,
                             agent::Channel& channel)
    : job_(job),
      agent_(agent),
      channel_(channel),
      probes_(finder, [&agent] { return live_blocks(agent); }),
      looking_(job.purpose != Purpose::trial) {
  const Unwatched unwatched;
  helper("randomness", "pin")(job.seed);
  if (job.check_file) check_ = helper("check", "Check")(*job.check_file);
  if (job.survey) watch_passes(*job.survey);
  if (job.rewind) watch_passes(job.rewind->handler);
  if (model::lasts(job.fault) && job.purpose == Purpose::trial) {
    helper("clock", "skip_sleeps")(py::cpp_function([this] { return looking_; }));
  }
}

void RecoveryWatch::watch_passes(const model::Handler& handler) {
  helper("passes", "watch")(handler.file, handler.line,
                            py::cpp_function([this] { return enter_pass(); }),
                            py::cpp_function([this](int pass) { leave_pass(pass); }));
}

int RecoveryWatch::enter_pass() {
  const Unwatched unwatched;
  const std::int64_t first = agent_.allocations() + 1;
  if (job_.survey) channel_.send(records::PassBegan{first, agent_.steps(), probes_.context()});
  if (job_.rewind && job_.rewind->first == first) {
    bookmark_ = helper("randomness", "Bookmark")();
    marked_pass_ = passes_;
  }
  return passes_++;
}

void RecoveryWatch::leave_pass(int pass) {
  const Unwatched unwatched;
  if (job_.survey) {
    channel_.send(
        records::PassEnded{pass, agent_.allocations(), agent_.steps(), probes_.context()});
  }
  // An earlier pass with no allocation has the same `first`.
  if (job_.rewind && pass == marked_pass_ && agent_.allocations() >= job_.rewind->first) {
    bookmark_.attr("rewind")();
  }
}

void RecoveryWatch::on_fault() {
  looking_ = true;
  ran_.clear();
  if (job_.probes_context || check_) probes_.on_fault();
}

void RecoveryWatch::on_handler(const model::Handler& handler) {
  const Unwatched unwatched;
  has_handler_ = true;
  channel_.send(
      records::Handled{handler, job_.probes_context ? probes_.context() : model::Context()});
  if (bookmark_ && job_.rewind && handler.statement() == job_.rewind->handler)
    bookmark_.attr("rewind")();
}

void RecoveryWatch::note_precision() {
  using c10::impl::tls_is_dispatch_key_excluded;
  if (half_precision_ || (tls_is_dispatch_key_excluded(c10::DispatchKey::AutocastCPU) &&
                          tls_is_dispatch_key_excluded(c10::DispatchKey::AutocastCUDA))) {
    return;
  }
  half_precision_ = true;
  channel_.send(records::UsesHalfPrecision{});
}

bool RecoveryWatch::on_forward(const std::string& root) {
  note_precision();
  if (looking_ && ran_.insert(root).second) probes_.on_forward(root);
  return has_handler_ && !std::exchange(retried_, true);
}

void RecoveryWatch::on_retry(const py::object& is_fault) {
  const Unwatched unwatched;
  records::Retried retried;
  if (job_.probes_context) retried.held = probes_.find_holders(is_fault, agent_.fault_device());
  channel_.send(retried);
  agent_.on_retry();
}

void RecoveryWatch::on_step(int steps_completed) {
  if (!looking_ || !(job_.probes_context || check_)) return;
  const Unwatched unwatched;
  probes_.on_step();
  run_check(probes_.find_objects(), steps_completed, false);
  if (!job_.probes_context) return;
  checkpoint(steps_completed, false, job_.probes_state);
  if (job_.purpose == Purpose::trial && ++steps_since_fault_ == records::steps_after_fault) {
    channel_.send(records::Lingered{probes_.held_by_program()});
  }
}

void RecoveryWatch::on_exit(bool succeeded) {
  if (!looking_ || !(job_.probes_context || check_)) return;
  const Unwatched unwatched;
  if (succeeded) run_check(probes_.find_last_objects(), agent_.steps(), true);
  if (job_.probes_context && (succeeded || has_handler_)) {
    checkpoint(agent_.steps(), true, succeeded && job_.probes_state);
  }
}

void RecoveryWatch::checkpoint(int step, bool at_exit, bool with_state) {
  records::Checkpointed checkpointed{step, at_exit, false, probes_.context()};
  if (with_state) {
    checkpointed.dropped_optimizer = probes_.dropped_optimizer();
    checkpointed.state = probes_.state(!at_exit);
    if (probes_.has_half_parameters()) channel_.send(records::UsesHalfPrecision{});
  }
  channel_.send(checkpointed);
}

void RecoveryWatch::run_check(const py::object& objects, int step, bool at_exit) {
  if (!check_) return;
  check_.attr("run")(objects, step, at_exit);
  if (const auto failure = check_.attr("failure").cast<std::optional<std::string>>()) {
    channel_.send(records::CheckFailed{*failure});
  }
}

}  // namespace oomfuzz::worker
