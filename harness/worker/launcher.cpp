#include "harness/worker/launcher.h"

#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <thread>

#include "harness/process/descendants.h"
#include "harness/worker/interpreter.h"

namespace py = pybind11;

namespace oomfuzz::worker {
namespace {

using namespace std::chrono_literals;

// Ranks that end together do so in any order, and the failed one's word counts most.
constexpr auto time_for_last_words = 300ms;

records::Job job_of(int rank, const records::Job& job) {
  const bool is_failed = rank == job.ranks.value_or(records::Ranks{}).failed;
  records::Job own = is_failed ? job
                               : records::Job{.purpose = records::Purpose::control,
                                              .fault = model::Fault::none,
                                              .stop_step = job.stop_step,
                                              .stop_passes = job.stop_passes,
                                              .ranks = job.ranks};
  // Ranks that do not seed themselves draw different numbers.
  constexpr int seeds_apart = 1000;
  own.seed = job.seed + rank * seeds_apart;
  return own;
}

}  // namespace

void launch_ranks(agent::Assignment& assignment,
                  const std::function<void(int, const records::Job&, process::Descriptor)>& run) {
  const records::Job& job = assignment.start.job;
  const records::Ranks ranks = job.ranks.value_or(records::Ranks{});
  const py::cpp_function keep([&](int rank) {
    const pid_t keeper = getpid();
    const pid_t child = process::checked(fork_python(), "fork a rank");
    if (child == 0) {
      process::die_with(keeper);
      run(rank, job_of(rank, job), std::move(assignment.others.at(rank)));
    }
    int status = 0;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
    }
    process::write_all(assignment.records.get(),
                       records::encode<records::Record>(records::RankExited{rank, status}));
    if (status != 0 && rank != ranks.failed) std::this_thread::sleep_for(time_for_last_words);
    return status == 0;
  });
  helper("_launcher", "launch")(ranks.count, keep);
}

}  // namespace oomfuzz::worker
