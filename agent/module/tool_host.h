// Calls the tool under test and sends what it says. The tool's failures are sent too, and never
// passed on to the program, and its own allocations are not points. Everything needs the GIL.
#pragma once

#include <pybind11/pybind11.h>

#include <functional>
#include <string>
#include <thread>

#include "agent/channel.h"

namespace oomfuzz::agent {

// Throws pybind11::error_already_set if the file is no usable tool.
model::Tool inspect_tool(const std::string& file, model::Device device);
// Likewise if it cannot load the record that it saved.
model::Answer load_record(const formats::Job& job);

class ToolHost {
 public:
  // Loads and starts the tool.
  ToolHost(const formats::Job& job, Channel& channel);

  void attach(const pybind11::object& model);
  // On the failing thread, at the fault.
  void peek(bool on_main_thread);
  // On the catching thread.
  void report(const pybind11::object& exception, const std::optional<std::string>& record_file);
  void ask_for_culprit(const pybind11::object& exception);
  // With no fault.
  void read_at(const model::PointId& point);

 private:
  void call(const char* function, const std::function<void()>& work);

  Channel& channel_;
  pybind11::object tool_;
  model::Attribution attribution_;
  std::thread::id failing_thread_;
};

}  // namespace oomfuzz::agent
