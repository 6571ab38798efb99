#include "harness/sweep/worker.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "harness/model/errors.h"
#include "harness/process/socket.h"
#include "harness/sweep/interrupt.h"

namespace oomfuzz::sweep {
namespace {

using model::HarnessError;
using process::Descriptor;
using namespace std::chrono_literals;

constexpr std::size_t kept_output = 8192;
// Importing PyTorch from a cold network disk can take minutes.
constexpr auto import_limit = 10min;

void set_up_for_trials() {
  // Thread pools do not survive a fork, and make allocations vary.
  for (const char* pool : {"OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"}) {
    setenv(pool, "1", 1);
  }
  setenv("PYTHONHASHSEED", "0", 0);  // a replay walks sets in the same order
  setenv("PYTHONUNBUFFERED", "1", 0);
  setenv("PYTHONFAULTHANDLER", "1", 0);
}

// As much as one pipe holds, so that a job that prints without end cannot starve the others.
// Closes the pipe at its end.
std::string read_some(Descriptor& pipe) {
  if (!pipe) return {};
  std::string bytes(fcntl(pipe.get(), F_GETPIPE_SZ), '\0');
  const ssize_t size = read(pipe.get(), bytes.data(), bytes.size());
  if (size == 0) pipe = Descriptor();
  return bytes.erase(std::max<ssize_t>(size, 0));
}

void throw_if_harness_failed(const Execution& execution) {
  const auto* ended = execution.last<records::Ended>();
  if (ended != nullptr && ended->ending == records::Ending::broke && ended->error) {
    throw HarnessError(ended->error->type + ": " + ended->error->message);
  }
  if (execution.last<records::Began>() == nullptr) {
    throw HarnessError("the worker could not start a job:\n" + execution.output);
  }
  // See vgpu/not_modelled.h.
  constexpr std::string_view vgpu_marker = "oomfuzz vgpu: ";
  const std::size_t line = execution.output.rfind(vgpu_marker);
  if (line != std::string::npos) {
    const std::size_t start = line + vgpu_marker.size();
    throw HarnessError("vgpu: " +
                       execution.output.substr(start, execution.output.find('\n', start) - start));
  }
}

}  // namespace

Worker::Worker(const Launch& launch, Isolation isolation)
    : log_(process::checked(memfd_create("worker", MFD_CLOEXEC), "make the worker's log")) {
  auto ends = process::make_socket_pair();
  socket_ = std::move(ends.first);
  pid_ = start_worker(launch, model::name_of(isolation), [&] {
    setsid();  // the terminal's signals are for the command
    const int socket = dup(ends.second.get());
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(log_.get(), STDOUT_FILENO);
    dup2(log_.get(), STDERR_FILENO);
    dup2(socket, 3);
    if (socket != 3) close(socket);
    set_up_for_trials();
  });
}

Worker::~Worker() {
  // The worker takes this as the word to clean up and go. One that is still importing cannot hear.
  socket_ = Descriptor();
  const auto patience = Clock::now() + (serving_ ? 10s : 100ms);
  while (waitpid(pid_, nullptr, WNOHANG) == 0 && Clock::now() < patience) usleep(2000);
}

void Worker::run(const std::vector<records::Job>& jobs, int at_once, double timeout,
                 const Done& done) {
  timeout_ = std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(timeout));
  for (std::size_t next = 0; next < jobs.size() || !running_.empty();) {
    for (; next < jobs.size() && std::ssize(running_) < at_once; ++next) start(next, jobs[next]);
    const bool replied = wait_for_reply();
    if (interruption() != 0) throw HarnessError("interrupted");
    for (auto& [id, running] : running_) {
      read_from(running);
      if (replied || running.execution.timed_out || Clock::now() < running.deadline) continue;
      running.execution.timed_out = true;
      send(records::Kill{id});
    }
    if (replied) finish(done);
  }
}

Execution Worker::run(const records::Job& job, double timeout) {
  Execution result;
  run({job}, 1, timeout, [&](std::size_t, const Execution& execution) { result = execution; });
  return result;
}

void Worker::start(std::size_t index, const records::Job& job) {
  process::Pipe records = process::make_pipe();
  process::Pipe output = process::make_pipe();
  send(records::Start{next_id_, job}, {records.writer.get(), output.writer.get()});
  running_[next_id_++] = {index, std::move(records.reader), std::move(output.reader), Clock::now(),
                          Clock::now() + import_limit};
}

void Worker::send(const records::Order& order, const std::vector<int>& descriptors) {
  if (!process::send_packet(socket_.get(), records::encode(order), descriptors)) fail();
}

bool Worker::wait_for_reply() {
  std::vector<pollfd> watched{{socket_.get(), POLLIN}};
  for (const auto& [id, running] : running_) {
    watched.push_back({running.records.get(), POLLIN});
    watched.push_back({running.output.get(), POLLIN});
  }
  constexpr int tick_ms = 50;  // how late a deadline or an interrupt may be noticed
  return poll(watched.data(), watched.size(), tick_ms) > 0 && watched[0].revents != 0;
}

void Worker::read_from(Running& running) {
  std::string& output = running.execution.output;
  output += read_some(running.output);
  if (output.size() > kept_output) output.erase(0, output.size() - kept_output);

  std::string& text = running.partial_line += read_some(running.records);
  std::size_t start = 0;
  for (std::size_t end = 0; (end = text.find('\n', start)) != std::string::npos; start = end + 1) {
    const auto& record = running.execution.records.emplace_back(
        records::decode<records::Record>(std::string_view(text).substr(start, end - start)));
    if (std::holds_alternative<records::Began>(record) ||
        std::holds_alternative<records::Fired>(record) ||
        std::holds_alternative<records::FailedAgain>(record)) {
      running.deadline = Clock::now() + timeout_;
      serving_ = true;
    }
  }
  text.erase(0, start);
}

void Worker::finish(const Done& done) {
  const auto packet = process::receive_packet(socket_.get());
  if (!packet) fail();
  const auto exited = std::get<records::Exited>(records::decode<records::Reply>(packet->bytes));
  Running running = std::move(running_.extract(exited.id).mapped());
  read_from(running);
  Execution& execution = running.execution;
  execution.wait_status = exited.wait_status;
  execution.timed_out &= WIFSIGNALED(exited.wait_status);  // else it ended just in time
  execution.seconds = std::chrono::duration<double>(Clock::now() - running.ordered).count();
  throw_if_harness_failed(execution);
  done(running.job, execution);
}

void Worker::fail() const {
  std::string log(kept_output, '\0');
  log.erase(std::max<ssize_t>(pread(log_.get(), log.data(), log.size(), 0), 0));
  throw HarnessError(log.empty() ? "the worker was killed" : "the worker ended: " + log);
}

}  // namespace oomfuzz::sweep
