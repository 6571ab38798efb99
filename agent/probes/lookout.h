// Decides when the probes of a job look at the program, and sends what they see. Everything needs
// the GIL.
#pragma once

#include <map>
#include <set>

#include "agent/probes/probe.h"

namespace oomfuzz::probes {

class Lookout {
 public:
  // `finder` is the oomfuzz_agent.truth.models.Finder of the truth.
  Lookout(const pybind11::object& finder, agent::Agent& agent, agent::Channel& channel);

  // At the start, and whenever the job has become another. Unwatched.
  void follow_job();
  void on_fault(const model::Truth& truth);
  void on_handler(const model::Handler& handler);
  void on_forward(const std::string& root);
  void on_retry(const pybind11::object& is_fault);
  void on_handler_left();
  void on_step(int steps_completed);
  // In a program with no optimizer, weights that differ between these two were updated by hand.
  void on_gradients();
  void on_model_call();
  void on_exit(bool succeeded);
  void after_exit();

  void share_returns(const pybind11::object& returns) { scene_.returns = returns; }

  [[nodiscard]] const pybind11::object& finder() const { return finder_; }
  [[nodiscard]] bool is_looking() const { return looking_; }
  [[nodiscard]] bool awaits_retry() const { return scene_.handler && !retried_; }
  [[nodiscard]] bool has_optimizer() const { return !seeks_updates_; }
  [[nodiscard]] bool retried() const { return retried_; }
  [[nodiscard]] model::Context context() const { return context_of(scene_.inventory); }

 private:
  void look(formats::Moment moment, int step);
  [[nodiscard]] pybind11::object digest() const;

  agent::Agent& agent_;
  agent::Channel& channel_;
  std::map<std::size_t, std::unique_ptr<Probe>> made_;
  std::vector<Probe*> probes_;  // those that the job wants
  pybind11::object finder_;
  Scene scene_;
  pybind11::object digest_;  // of the weights at the last backward
  bool probes_state_ = false;
  bool seeks_updates_ = false;
  int updates_ = 0;
  int steps_ = 0;  // that it has looked at
  bool is_trial_ = false;
  std::set<std::string> ran_;
  bool needs_objects_ = false;
  bool looking_ = false;
  bool retried_ = false;
  bool half_precision_ = false;
};

}  // namespace oomfuzz::probes
