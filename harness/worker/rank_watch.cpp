#include "harness/worker/rank_watch.h"

#include <thread>

#include "harness/probes/probes.h"
#include "harness/truth/python/frames.h"
#include "harness/worker/collectives.h"
#include "harness/worker/interpreter.h"

namespace py = pybind11;

namespace oomfuzz::worker {

RankWatch::RankWatch(const records::Ranks& ranks, py::object finder, agent::Agent& agent,
                     agent::Channel& channel)
    : last_step_(ranks.last_step), finder_(std::move(finder)), channel_(channel) {
  watch_collectives([&agent, &channel](records::Collective collective) {
    collective.step = agent.steps();
    collective.passes = agent.passes();
    channel.send(collective);
  });
  std::thread([this] {
    for (;;) {
      std::this_thread::sleep_for(records::heartbeat);
      const py::gil_scoped_acquire gil;
      const py::tuple place = helper("ranks", "main_thread")();
      stand_at(place[0], place[1].cast<bool>());
    }
  }).detach();
}

void RankWatch::on_step(int steps_completed) {
  records::Replica replica{steps_completed};
  if (!last_step_ || steps_completed <= *last_step_) {
    const truth::Tracker::Pause pause;
    replica.parameters =
        probes::sketch_with("visit_replica", py::make_tuple(finder_.attr("roots")()));
  }
  channel_.send(replica);
}

bool RankWatch::lost_peer(const py::object& exception) {
  const py::object line = helper("ranks", "line_of_lost_peer")(exception);
  if (!line.is_none()) stand_at(line, true);
  return !line.is_none();
}

void RankWatch::linger() {
  const py::gil_scoped_release gil;
  for (;;) pause();
}

void RankWatch::stand_at(const py::object& line, bool may_wait) {
  channel_.send(records::Stands{truth::python::utf8(line.ptr()), may_wait});
}

}  // namespace oomfuzz::worker
