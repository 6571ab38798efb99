#include "harness/agent/fork_safety.h"

#include <sys/time.h>
#include <unistd.h>

#include "harness/agent/autograd_threads.h"
#include "harness/agent/outside_effects.h"

namespace oomfuzz::agent {
namespace {

using records::Obstacle;

bool has_timer() {
  for (const auto which : {ITIMER_REAL, ITIMER_VIRTUAL, ITIMER_PROF}) {
    itimerval timer{};
    getitimer(which, &timer);
    if (timerisset(&timer.it_value)) return true;
  }
  return false;
}

}  // namespace

ForkSafety::ForkSafety(const std::string& scratch, process::PrivateFiles* files)
    : output_(process::id_of(STDOUT_FILENO)) {
  prepare_to_watch_effects(scratch, files);
  for (const process::OpenFile& file : process::open_files()) own_files_.insert(file.id);
  own_shared_bytes_ = process::resident_shared_bytes();
  own_shared_mappings_ = process::writable_shared_mappings();
}

std::variant<Luggage, Obstacle> ForkSafety::check() const {
  if (const auto effect = outside_effect()) return *effect;
  if (process::has_children()) return Obstacle::processes;
  if (has_timer()) return Obstacle::timer;

  Luggage luggage;
  std::set<std::string> engine;  // a thread takes the name of the one that starts it
  for (const process::Thread& thread : process::other_threads()) {
    if (thread.id != getpid() && !(is_autograd(thread) && engine.insert(thread.name).second)) {
      return Obstacle::threads;
    }
    luggage.threads.push_back(thread.id);
  }
  for (const process::OpenFile& file : process::open_files()) {
    if (file.id == output_) {
      luggage.output_copies.push_back(file.fd);
    } else if (!own_files_.contains(file.id) && !S_ISCHR(file.type)) {
      if (file.writable || !S_ISREG(file.type)) return Obstacle::descriptors;
      luggage.read_files.push_back(file.fd);
    }
  }
  if (process::resident_shared_bytes() > own_shared_bytes_ &&
      process::writable_shared_mappings() > own_shared_mappings_) {
    return Obstacle::shared_memory;
  }
  return luggage;
}

}  // namespace oomfuzz::agent
