// Decides when the probes look at the program, and records what they see: in a trial from the fault
// on, and in a control all along. Everything needs the GIL.
#pragma once

#include <pybind11/pybind11.h>

#include <set>

#include "harness/agent/agent.h"
#include "harness/probes/probes.h"

namespace oomfuzz::worker {

class RecoveryWatch {
 public:
  RecoveryWatch(const records::Job& job, const pybind11::object& finder, agent::Agent& agent,
                agent::Channel& channel);

  void on_fault();
  void on_handler(const model::Handler& handler);
  // True if this is the retry: the first module to run once a handler has the error.
  bool on_forward(const std::string& root);
  void on_retry(const pybind11::object& is_fault);
  void on_step(int steps_completed);
  void on_exit(bool succeeded);

  [[nodiscard]] bool retried() const { return retried_; }

 private:
  void watch_passes(const model::Handler& handler);
  int enter_pass();
  void leave_pass(int pass);
  void checkpoint(int step, bool at_exit, bool with_state);
  void run_check(const pybind11::object& objects, int step, bool at_exit);
  void note_precision();

  records::Job job_;
  agent::Agent& agent_;
  agent::Channel& channel_;
  probes::Probes probes_;
  pybind11::object check_;
  pybind11::object bookmark_;
  std::set<std::string> ran_;
  int passes_ = 0;
  int marked_pass_ = -1;
  int steps_since_fault_ = 0;
  bool looking_;
  bool has_handler_ = false;
  bool retried_ = false;
  bool half_precision_ = false;
};

}  // namespace oomfuzz::worker
