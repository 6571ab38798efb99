// Looks at what a program has: its state, its context, and who holds its memory. Nothing here keeps
// a tensor alive while memory is being judged. Everything needs the GIL, and a paused tracker.
#pragma once

#include <pybind11/pybind11.h>

#include <functional>
#include <vector>

#include "harness/model/aftermath.h"

namespace oomfuzz::probes {

struct Block {
  const void* address = nullptr;
  std::int64_t nth = 0;
  std::int64_t bytes = 0;
};

// Of what this function of oomfuzz._worker.state visits.
model::State sketch_with(const char* function, const pybind11::tuple& arguments);

class Probes {
 public:
  // Gives the blocks from before the fault that are alive now.
  using LiveBlocks = std::function<std::vector<Block>()>;

  // `finder` is the oomfuzz._worker.models.Finder of the truth.
  Probes(const pybind11::object& finder, LiveBlocks live_blocks);

  void on_fault();
  void on_forward(const std::string& root);
  void on_step();

  [[nodiscard]] model::Context context() const;

  // Finds the objects that the calls below look at. They are kept until the next time, so that a
  // function's locals can still be seen at the exit.
  const pybind11::object& find_objects();
  [[nodiscard]] model::State state(bool with_gradients) const;
  [[nodiscard]] bool dropped_optimizer() const;
  [[nodiscard]] bool has_half_parameters() const;
  [[nodiscard]] std::vector<model::Held> held_by_program() const;

  // Lets go of each kind of holder in turn, and sees what that frees.
  std::vector<model::Held> find_holders(const pybind11::object& is_fault,
                                        std::optional<int> device_index);

  // For the exit: those that were found last time are found again, unless they were replaced.
  const pybind11::object& find_last_objects();

 private:
  pybind11::object inventory_;
  pybind11::object objects_;
  LiveBlocks live_blocks_;
};

}  // namespace oomfuzz::probes
