#include "agent/branching/autograd_threads.h"

#include <algorithm>
#include <chrono>
#include <thread>

#include "system/inspection.h"

namespace oomfuzz::agent {

void wait_for_autograd_threads() {
  using namespace std::chrono;
  const auto works = [](const system::Thread& thread) {
    // A thread that one of them has started takes its name.
    return thread.name.starts_with("pt_autograd_") && system::is_awake(thread);
  };
  const auto deadline = steady_clock::now() + 10s;
  // One look is not enough: a thread may wake another that was seen asleep just before.
  for (int quiet = 0; quiet < 3 && steady_clock::now() < deadline;) {
    std::this_thread::sleep_for(1ms);
    quiet = std::ranges::any_of(system::other_threads(), works) ? 0 : quiet + 1;
  }
}

}  // namespace oomfuzz::agent
