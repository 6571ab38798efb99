#include "agent/module/result_watch.h"

#include <pybind11/stl.h>

#include "agent/module/tracer.h"
#include "agent/probes/sketch.h"
#include "agent/python_half.h"
#include "agent/truth/libtorch.h"

namespace py = pybind11;

namespace oomfuzz::agent {
namespace {

// Where a scope began.
struct Start {
  std::int64_t first = 0;
  int feeds = 0;
  std::int64_t bytes = 0;
  int backwards = 0;
};
using Marked = std::tuple<std::int64_t, int, std::int64_t, int>;

Start start_of(const py::handle& marked) {
  const auto [first, feeds, bytes, backwards] = marked.cast<Marked>();
  return {first, feeds, bytes, backwards};
}

// The call of a model that this thread is making.
thread_local struct {
  std::int64_t first = 0;
  bool was_recorded = false;
} call;

}  // namespace

ResultWatch::ResultWatch(probes::Lookout& lookout, Agent& agent, Channel& channel,
                         std::function<void()> on_entry)
    : job_(agent.job()),
      lookout_(lookout),
      agent_(agent),
      channel_(channel),
      on_entry_(std::move(on_entry)) {}

void ResultWatch::follow_job() {
  if (!job_.probes_results || !job_.survey) return;
  begin();
  results_.attr("follow")(job_.survey->file, job_.survey->line);
}

void ResultWatch::begin() {
  const py::object sink = py::module_::import("types").attr("SimpleNamespace")();
  sink.attr("mark") = py::cpp_function([this](bool has_fault) {
    if (!has_fault) on_entry_();
    return mark(has_fault);
  });
  sink.attr("has_trained") = py::cpp_function([this](const py::object& start) {
    return backwards_ > start_of(start).backwards &&
           (lookout_.has_optimizer() || agent_.steps() > 0);
  });
  sink.attr("send") =
      py::cpp_function([this](const py::object& scope, bool raised, const py::list& leaves) {
        send(scope, raised, leaves);
      });
  sink.attr("left_handler") = py::cpp_function([this] { lookout_.on_handler_left(); });
  sink.attr("next_turn") = py::cpp_function([this] { channel_.send(formats::NextTurn{}); });
  sink.attr("refresh") = py::cpp_function(&tracer::refresh);
  results_ = helper("probes.results", "Results")(sink, job_.check_file.has_value());
  lookout_.share_returns(results_.attr("returned"));
  tracer::add_follower(results_,
                       [this](const std::string& text) { channel_.send(probes::failure(text)); });
}

void ResultWatch::on_handler(const model::Handler& handler) {
  if (!job_.probes_results) return;
  const truth::Unwatched unwatched;
  if (!results_) begin();
  results_.attr("on_handler")(handler.file, handler.line, is_fault_);
}

bool ResultWatch::is_recording() const {
  return job_.probes_results && (is_fault_ || (job_.survey && agent_.is_in_view()));
}

py::object ResultWatch::mark(bool has_fault) const {
  if (!is_recording()) return py::none();
  return py::cast(has_fault ? Marked{0, 0, 0, backwards_}
                            : Marked{agent_.allocations() + 1, feeds_, agent_.bytes(), backwards_});
}

void ResultWatch::send(const py::object& scope, bool raised, const py::list& leaves) {
  const Start start = start_of(scope.attr("start"));
  channel_.send(
      formats::Left{{.scope = model::named<model::Scope>(text_of(scope.attr("scope"))).value(),
                     .place = text_of(scope.attr("place")),
                     .title = text_of(scope.attr("title")),
                     .depth = scope.attr("depth").cast<int>(),
                     .first = start.first,
                     .last = agent_.allocations(),
                     .first_feed = start.feeds,
                     .end_feed = feeds_,
                     .bytes = agent_.bytes() - start.bytes,
                     .came_back = agent_.came_back(),
                     .has_fault = scope.attr("has_fault").cast<bool>(),
                     .raised = raised,
                     .trained = backwards_ > start.backwards,
                     .arguments = scope.attr("arguments").cast<std::uint64_t>(),
                     .inputs = scope.attr("inputs").cast<std::vector<std::int64_t>>()},
                    probes::leaves_from(leaves)});
}

void ResultWatch::model_called() {
  call.was_recorded = is_recording();
  if (call.was_recorded) call.first = agent_.allocations() + 1;
}

void ResultWatch::model_ended(const py::list& arguments, py::handle outcome) {
  const bool raised = PyExceptionInstance_Check(outcome.ptr()) != 0;
  const bool has_gradients = truth::gradients_are_on();
  const truth::Unwatched unwatched;
  if (job_.nudges && !raised) helper("probes.feeds", "nudge")(outcome);
  // The call that the fault has ended is known from the run with none.
  if (!is_recording() || (raised && !call.was_recorded)) return;
  model::Feed feed{.model = text_of(helper("probes.feeds", "name_of")(arguments[0])),
                   .first = call.first,
                   .last = agent_.allocations(),
                   .step = agent_.steps(),
                   .coarse = truth::autocast_is_on() ||
                             helper("probes.feeds", "is_coarse")(arguments, outcome).cast<bool>(),
                   .with_gradients = has_gradients};
  helper("probes.feeds", "visit_input")(
      arguments,
      py::cpp_function([&](const py::int_& address, std::size_t count, std::size_t rows) {
        feed.elements = static_cast<std::int64_t>(count);
        feed.rows = probes::hash_rows(
            {static_cast<const float*>(PyLong_AsVoidPtr(address.ptr())), count}, rows);
      }));
  feed.interrupted = raised && is_fault_ && is_fault_(outcome).cast<bool>();
  if (raised && !feed.interrupted)
    feed.error = text_of(helper("probes.feeds", "in_words")(outcome));
  ++feeds_;
  channel_.send(formats::Fed{std::move(feed)});
}

}  // namespace oomfuzz::agent
