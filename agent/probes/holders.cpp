// Who keeps memory from before the fault alive: at the retry, two steps or calls later, and at the
// exit.
#include <pybind11/stl.h>

#include <algorithm>
#include <map>

#include "agent/probes/probe.h"
#include "agent/probes/reach.h"
#include "agent/python_half.h"

namespace oomfuzz::probes {
namespace {

namespace py = pybind11;
using agent::helper;
using model::Held;
using model::Holder;

class HoldersProbe final : public Probe {
 public:
  explicit HoldersProbe(agent::Agent& agent) : agent_(agent) {}

  void look(Scene& scene, formats::Observed& seen) override {
    if (!agent_.job().probes_memory) return;
    if (scene.moment == formats::Moment::retry) {
      seen.held = let_go_in_turn(scene.is_fault);
      scene.objects = scene.inventory.attr("take")();
      add_held_by_program(scene.objects, *seen.held);
    } else if (scene.moment == formats::Moment::step && ++steps_ == formats::steps_after_fault) {
      add_held_by_program(scene.objects, seen.held.emplace());
    } else if (scene.moment == formats::Moment::later && scene.later > 2) {
      helper("probes.holders", "release_garbage")();
      add_held_by_program(scene.inventory.attr("take")(), seen.held.emplace());
    }
  }

  void look_last(Scene& scene, formats::Observed& seen) override {
    const py::list threads = helper("probes.holders", "daemon_threads")();
    if (threads.empty()) return;
    std::vector<Held>& held = seen.held.emplace();
    // Of the clean run it is enough to know which threads live on.
    if (!agent_.job().probes_memory) {
      for (const py::handle thread : threads)
        held.push_back(
            {.holder = Holder::thread, .name = agent::text_of(thread.cast<py::tuple>()[0])});
      return;
    }
    const py::dict names = names_from(threads);
    if (names.empty()) return;
    // What the script's own variables lead to would stay if the thread were gone.
    held = held_by(Holder::thread, scene.objects, names,
                   names_from(helper("probes.holders", "in_script")()));
    std::erase_if(held, [](const Held& block) { return block.name.empty(); });
  }

 private:
  struct Block {
    const void* address = nullptr;
    std::int64_t bytes = 0;
  };

  // By `nth`: addresses differ from run to run, and must not decide which holder is named.
  std::map<std::int64_t, Block> alive() {
    std::map<std::int64_t, Block> blocks;
    agent_.for_each_point_alive([&](const void* address, std::int64_t nth, std::size_t bytes) {
      blocks[nth] = {address, static_cast<std::int64_t>(bytes)};
    });
    return blocks;
  }

  // What each kind of holder has shows in what is freed when it lets go.
  std::vector<Held> let_go_in_turn(const py::object& is_fault) {
    std::vector<Held> held;
    auto left = alive();
    const auto release = [&](Holder holder, const char* function, const auto&... arguments) {
      helper("probes.holders", function)(arguments...);
      for (const auto& [nth, block] : std::exchange(left, alive())) {
        if (!left.contains(nth)) held.push_back({nth, block.bytes, holder});
      }
    };
    release(Holder::engine, "release_engine", agent_.fault_device());
    release(Holder::garbage, "release_garbage");
    release(Holder::exception, "release_tracebacks", is_fault);
    return held;
  }

  static py::dict names_from(const py::list& starts) {
    return helper("probes.holders", "by_address")(tensors_from(starts));
  }

  // All that is alive, less the state and the addresses in `others`.
  std::vector<Held> held_by(Holder holder, const py::object& objects, const py::dict& names,
                            const py::dict& others = {}) {
    std::vector<Held> held;
    const py::set state = helper("probes.state", "addresses")(objects);
    for (const auto& [nth, block] : alive()) {
      const py::int_ address(reinterpret_cast<std::uintptr_t>(block.address));
      if (state.contains(address) || others.contains(address)) continue;
      held.push_back({nth, block.bytes, holder,
                      names.contains(address) ? agent::text_of(names[address]) : ""});
    }
    return held;
  }

  void add_held_by_program(const py::object& objects, std::vector<Held>& held) {
    const py::dict names = names_from(helper("probes.holders", "starts")(objects.attr("models")));
    std::ranges::copy(held_by(Holder::program, objects, names), std::back_inserter(held));
  }

  agent::Agent& agent_;
  int steps_ = 0;
};

}  // namespace

std::unique_ptr<Probe> holders_probe(agent::Agent& agent) {
  return std::make_unique<HoldersProbe>(agent);
}

}  // namespace oomfuzz::probes
