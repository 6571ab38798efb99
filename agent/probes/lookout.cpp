#include "agent/probes/lookout.h"

#include "agent/python_half.h"
#include "agent/truth/libtorch.h"

namespace oomfuzz::probes {

namespace py = pybind11;
using formats::Moment;

Lookout::Lookout(const py::object& finder, agent::Agent& agent, agent::Channel& channel)
    : agent_(agent),
      channel_(channel),
      finder_(finder),
      scene_{.inventory = agent::helper("probes.inventory", "Inventory")(finder)} {}

void Lookout::follow_job() {
  const formats::Job& job = agent_.job();
  is_trial_ = job.purpose == formats::Purpose::trial;
  looking_ = !is_trial_;
  needs_objects_ = job.probes_context || job.check_file;
  if (std::exchange(probes_state_, job.probes_state) != job.probes_state) {
    seeks_updates_ = job.probes_state;
    digest_ = py::object();
  }
  probes_.clear();
  // One that a trunk has made already knows what the program has done so far.
  auto add = [&, kind = std::size_t{0}](bool is_wanted, const auto& make) mutable {
    std::unique_ptr<Probe>& probe = made_[kind++];
    if (is_wanted && !probe) probe = make();
    if (is_wanted) probes_.push_back(probe.get());
  };
  add(is_trial_ || (job.probes_results && job.survey), [&] { return files_probe(job); });
  add(job.check_file.has_value(), [&] { return check_probe(job.check_file.value_or("")); });
  add(job.probes_context, context_probe);
  add(job.probes_state, updates_probe);
  add(job.probes_memory || (job.probes_results && job.survey),
      [&] { return holders_probe(agent_); });
  add(is_trial_, [&] { return standing_probe(job); });
}

void Lookout::on_fault(const model::Truth& truth) {
  scene_.fault = model::fields_of(truth);
  looking_ = true;
  ran_.clear();
  if (needs_objects_) scene_.inventory.attr("on_fault")();
}

void Lookout::on_handler(const model::Handler& handler) {
  channel_.send(formats::Handled{handler});
  scene_.handler = handler;
  look(Moment::handler, agent_.steps());
}

void Lookout::on_forward(const std::string& root) {
  half_precision_ |= truth::autocast_is_on();
  if (looking_ && ran_.insert(root).second) scene_.inventory.attr("on_forward")(root);
}

void Lookout::on_retry(const py::object& is_fault) {
  retried_ = true;
  channel_.send(formats::Retried{});
  scene_.is_fault = is_fault;
  look(Moment::retry, agent_.steps());
  agent_.on_retry();
}

void Lookout::on_handler_left() {
  if (is_trial_ && steps_ == 0 && ++scene_.later <= formats::most_later_looks)
    look(Moment::later, agent_.steps());
}

py::object Lookout::digest() const {
  const truth::Unwatched unwatched;
  return agent::helper("probes.state", "digest")(finder_.attr("roots")());
}

void Lookout::on_gradients() {
  if (seeks_updates_ && !digest_) {
    seeks_updates_ = agent::helper("probes.inventory", "count_optimizers")().cast<int>() == 0;
  }
  digest_ = seeks_updates_ && agent_.steps() == 0 ? digest() : py::object();
}

void Lookout::on_model_call() {
  if (!digest_ || agent_.steps() > 0) return;
  const py::object now = digest();
  if (std::exchange(digest_, now).equal(now) || !looking_) return;
  if (!is_trial_ || ++updates_ <= formats::steps_after_fault) look(Moment::update, 0);
}

void Lookout::on_step(int steps_completed) {
  if (!looking_) return;
  ++steps_;
  const truth::Unwatched unwatched;
  if (needs_objects_) scene_.inventory.attr("on_step")();
  scene_.objects = py::object();
  look(Moment::step, steps_completed);
}

void Lookout::on_exit(bool succeeded) {
  scene_.failed = !succeeded;
  if (looking_) look(Moment::exit, agent_.steps());
}

void Lookout::after_exit() {
  if (scene_.moment != Moment::exit || scene_.failed) return;
  const truth::Unwatched unwatched;
  formats::Observed seen{.moment = Moment::exit};
  for (const auto& probe : probes_) probe->look_last(scene_, seen);
  if (seen.held) channel_.send(seen);
}

void Lookout::look(Moment moment, int step) {
  const truth::Unwatched unwatched;
  scene_.moment = moment;
  scene_.step = step;
  formats::Observed seen{.moment = moment,
                         .step = step,
                         .half_precision = half_precision_,
                         .nth = agent_.allocations()};
  try {
    if (needs_objects_ && scene_.has_objects()) {
      agent::helper("probes.holders", "release_garbage")();
      scene_.objects = scene_.inventory.attr("take")();
    }
    for (const auto& probe : probes_) probe->look(scene_, seen);
  } catch (...) {
    channel_.send(seen);  // what the earlier ones saw still holds
    throw;
  }
  // After updates that were not looked at, it would be taken for the next in line.
  if (updates_ > formats::steps_after_fault) seen.context.reset();
  channel_.send(seen);
}

}  // namespace oomfuzz::probes
