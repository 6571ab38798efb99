// A probe makes one kind of observation. To add one, write its file here and its comparison in
// oracles/recovery, give it a member of `formats::Observed` and of `model::Aftermath`, and list it
// in lookout.cpp.
//
// No probe keeps a tensor alive while memory is being judged. Each is called with the GIL,
// unwatched.
#pragma once

#include <pybind11/pybind11.h>

#include <memory>

#include "agent/agent.h"

namespace oomfuzz::probes {

// The program at one moment.
struct Scene {
  formats::Moment moment = formats::Moment::step;
  int step = 0;
  std::optional<model::Handler> handler;  // that has or had the error
  bool failed = false;                    // at the exit
  pybind11::object is_fault;              // at the retry: tells whether an exception is the fault's
  int later = 0;                          // how often it has left the handler's statement since
  model::Fields fault;                    // where it landed; empty with no fault
  pybind11::object returns = pybind11::list();  // of the handler's function since then
  pybind11::object inventory;                   // an oomfuzz_agent.probes.inventory.Inventory
  // Its models, optimizers and the like, found anew at each step and at a good exit. They are kept
  // until the next time, so that a function's locals can still be seen at the exit.
  pybind11::object objects;

  [[nodiscard]] bool has_objects() const {
    return moment == formats::Moment::step || moment == formats::Moment::update ||
           (moment == formats::Moment::exit && !failed);
  }
};

class Probe {
 public:
  virtual ~Probe() = default;

  // In a trial from the fault on, and in any other job all along.
  virtual void look(Scene& scene, formats::Observed& seen) = 0;
  // After a good exit, once the program's `atexit` functions have run too.
  virtual void look_last(Scene& /*scene*/, formats::Observed& /*seen*/) {}
};

std::unique_ptr<Probe> check_probe(const std::string& file);
std::unique_ptr<Probe> context_probe();
std::unique_ptr<Probe> files_probe(const formats::Job& job);
std::unique_ptr<Probe> holders_probe(agent::Agent& agent);
std::unique_ptr<Probe> standing_probe(const formats::Job& job);
std::unique_ptr<Probe> updates_probe();

// Parts of those, which others use too.
model::Context context_of(const pybind11::object& inventory);
// From a list of oomfuzz_agent.probes.leaves.Leaf.
model::Leaves leaves_from(const pybind11::list& leaves);
inline formats::ProbeFailed failure(const std::string& text) {
  return {text.substr(0, text.find('\n'))};
}
// Of what this function of oomfuzz_agent.probes.state visits.
model::State sketch_with(const char* function, const pybind11::tuple& arguments);

}  // namespace oomfuzz::probes
