#include "harness/sweep/worker.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <cstdlib>

#include "harness/model/errors.h"
#include "harness/process/socket.h"
#include "harness/sweep/environment.h"
#include "harness/sweep/execution.h"

namespace oomfuzz::sweep {
namespace {

using Clock = std::chrono::steady_clock;
using model::HarnessError;
using process::Descriptor;
using namespace std::chrono_literals;

}  // namespace

Worker::Worker(const Launch& launch, Isolation isolation)
    : log_(process::checked(memfd_create("worker", MFD_CLOEXEC), "make the worker's log")) {
  auto ends = process::make_socket_pair();
  socket_ = std::move(ends.first);
  pid_ = start_worker(launch, model::name_of(isolation), [&] {
    setsid();  // the terminal's signals are for the command
    socket_ = Descriptor();
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(log_.get(), STDOUT_FILENO);
    dup2(log_.get(), STDERR_FILENO);
    set_trial_environment(launch.writable, launch.distributed);
    setenv(process::scratch_variable, scratch_.path().c_str(), 1);
    if (launch.program.function) launch.program.function->serve(ends.second.get(), launch.device);
    const int socket = dup(ends.second.get());
    dup2(socket, 3);
    if (socket != 3) close(socket);
  });
}

Worker::~Worker() {
  // The worker takes this as the word to clean up and go. One that is still importing cannot hear.
  socket_ = Descriptor();
  const auto patience = Clock::now() + (serving_ ? 10s : 100ms);
  while (waitpid(pid_, nullptr, WNOHANG) == 0 && Clock::now() < patience) usleep(2000);
}

int Worker::start(const records::Job& job, const std::vector<int>& descriptors) {
  send(records::Start{next_id_, job}, descriptors);
  return next_id_++;
}

void Worker::kill(int id) { send(records::Kill{id}); }

records::Exited Worker::receive() {
  const auto packet = process::receive_packet(socket_.get());
  if (!packet) fail();
  return std::get<records::Exited>(records::decode<records::Reply>(packet->bytes));
}

void Worker::send(const records::Order& order, const std::vector<int>& descriptors) {
  if (!process::send_packet(socket_.get(), records::encode(order), descriptors)) fail();
}

void Worker::fail() const {
  std::string log(kept_output, '\0');
  log.erase(std::max<ssize_t>(pread(log_.get(), log.data(), log.size(), 0), 0));
  throw HarnessError(log.empty() ? "the worker was killed" : "the worker ended: " + log);
}

}  // namespace oomfuzz::sweep
