#include "harness/probes/probes.h"

#include <pybind11/stl.h>

#include <set>

#include "harness/model/names.h"
#include "harness/probes/sketch.h"

namespace py = pybind11;

namespace oomfuzz::probes {
namespace {

using model::Holder;

py::module_ helpers(const std::string& name) {
  return py::module_::import(("oomfuzz._worker." + name).c_str());
}

std::string text_of(const py::handle& text) {
  return text.attr("encode")("utf-8", "backslashreplace").cast<std::string>();
}

}  // namespace

model::State sketch_with(const char* function, const py::tuple& arguments) {
  model::State state;
  const py::cpp_function add([&](const py::tuple& entry, const py::int_& address,
                                 std::size_t count) {
    take_sketch(
        {static_cast<const float*>(PyLong_AsVoidPtr(address.ptr())), count},
        state.emplace_back(model::Sketch{model::named<model::Part>(text_of(entry[0])).value(),
                                         text_of(entry[1]), text_of(entry[2]), text_of(entry[3])}));
  });
  helpers("state").attr(function)(add, *arguments);
  return state;
}

Probes::Probes(const py::object& finder, LiveBlocks live_blocks)
    : inventory_(helpers("inventory").attr("Inventory")(finder)),
      live_blocks_(std::move(live_blocks)) {}

void Probes::on_fault() { inventory_.attr("on_fault")(); }
void Probes::on_forward(const std::string& root) { inventory_.attr("on_forward")(root); }
void Probes::on_step() { inventory_.attr("on_step")(); }

model::Context Probes::context() const {
  model::Context facts;
  for (const py::handle fact : helpers("context").attr("facts")(inventory_.attr("roots")())) {
    facts.push_back(text_of(fact));
  }
  return facts;
}

const py::object& Probes::find_objects() {
  objects_ = py::object();
  helpers("holders").attr("release_garbage")();
  return objects_ = inventory_.attr("take")();
}

const py::object& Probes::find_last_objects() {
  helpers("holders").attr("release_garbage")();
  return objects_ = inventory_.attr("take")();
}

model::State Probes::state(bool with_gradients) const {
  return sketch_with("visit", py::make_tuple(objects_, with_gradients));
}

bool Probes::dropped_optimizer() const {
  return inventory_.attr("dropped_interrupted_optimizer")(objects_).cast<bool>();
}

bool Probes::has_half_parameters() const {
  return helpers("state").attr("has_half_parameters")(objects_).cast<bool>();
}

std::vector<model::Held> Probes::held_by_program() const {
  const py::set state = helpers("state").attr("addresses")(objects_);
  const py::dict names = helpers("holders").attr("names_of_holders")(objects_.attr("models"));
  std::vector<model::Held> held;
  for (const Block& block : live_blocks_()) {
    const py::int_ address(reinterpret_cast<std::uintptr_t>(block.address));
    if (state.contains(address)) continue;
    held.push_back({block.nth, block.bytes, Holder::program,
                    names.contains(address) ? text_of(names[address]) : ""});
  }
  return held;
}

std::vector<model::Held> Probes::find_holders(const py::object& is_fault,
                                              std::optional<int> device_index) {
  std::vector<model::Held> held;
  std::vector<Block> alive = live_blocks_();
  const auto release = [&](Holder holder, const char* function, const auto&... arguments) {
    helpers("holders").attr(function)(arguments...);
    std::set<std::int64_t> left;
    for (const Block& block : live_blocks_()) left.insert(block.nth);
    std::erase_if(alive, [&](const Block& block) {
      if (!left.contains(block.nth)) held.push_back({block.nth, block.bytes, holder});
      return !left.contains(block.nth);
    });
  };
  release(Holder::engine, "release_engine", device_index);
  release(Holder::garbage, "release_garbage");
  release(Holder::exception, "release_tracebacks", is_fault);
  objects_ = inventory_.attr("take")();
  for (model::Held& block : held_by_program()) held.push_back(std::move(block));
  return held;
}

}  // namespace oomfuzz::probes
