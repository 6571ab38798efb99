// The agent as an extension module, which any Python with the right PyTorch can load through
// oomfuzz_agent.native. The worker does so to run a job. The processes of a command, and `fail_at`,
// do so in the user's own Python.
#include "agent/module/allocation_watch.h"
#include "agent/module/commands.h"
#include "agent/module/failing.h"
#include "agent/module/job.h"
#include "agent/truth/python/compiled.h"
#include "agent/truth/python/frames.h"
#include "agent/truth/python/lines.h"
#include "agent/truth/step_counter.h"
#include "injectors/shim/control.h"

PYBIND11_MODULE(_agent, module) {
  using namespace oomfuzz;
  agent::define_failing(module);
  agent::define_commands(module);
  agent::define_allocation_watch(module);
  module.def("provide_source", &truth::python::provide_source);
  module.def("variables_of", [](pybind11::handle frame) {
    pybind11::list found;
    for (const auto& [name, value] :
         truth::python::variables_of(reinterpret_cast<PyFrameObject*>(frame.ptr())))
      found.append(pybind11::make_tuple(pybind11::handle(name), pybind11::handle(value)));
    return found;
  });
  truth::python::define_compiled(module);
  // The capsule points to an `agent::Work`.
  module.def("run_job", [](const pybind11::capsule& capsule) {
    agent::Work& work = *capsule.get_pointer<agent::Work>();
    agent::run_job(std::move(work.assignment), work.device, work.words);
  });
  // For a neighbour that comes at a later step of a plain run.
  module.def("count_steps", [] {
    if (injectors::shim::find_control() == nullptr) return;
    truth::count_steps([](int steps) { injectors::shim::find_control()->set_step(steps); });
  });
}
