// Follows the fault's exception to the handler that catches it, on whichever thread.
//
// Tracing is on from the fault to the catch only, so the program runs at full speed and the
// exception's frames are not kept alive. oomfuzz._worker.catching decides what a catch is.
#pragma once

#include <pybind11/pybind11.h>

#include <functional>
#include <string_view>

namespace oomfuzz::worker {

// Everything here needs the GIL.
class CatchWatch {
 public:
  using Callback = std::function<void(const pybind11::object& exception)>;

  // Each callback is called at most once: when Python first sees the error, and in its handler.
  CatchWatch(std::string_view message, const Callback& on_raised, const Callback& on_caught);

  // The program ended with this exception: if no handler caught the fault, this counts as one.
  void escaped(const pybind11::object& exception);

  // Whether `exception` is the fault's, or was raised `from` it.
  [[nodiscard]] bool is_fault(const pybind11::object& exception) const;

  // Whether the fault's error ended one of the program's threads.
  [[nodiscard]] bool ended_a_thread() const;

 private:
  pybind11::object watch_;
};

}  // namespace oomfuzz::worker
