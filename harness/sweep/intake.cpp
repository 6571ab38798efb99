#include "harness/sweep/intake.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>

namespace oomfuzz::sweep {
namespace {

using process::Descriptor;

constexpr std::size_t kept_output = 8192;
constexpr int largest_pipe = 1 << 20;

// As much as a pipe can hold, so that a job that prints without end cannot starve the others.
// Closes the pipe at its end. The bytes last until the next call.
std::string_view read_some(Descriptor& pipe) {
  static std::array<char, largest_pipe> bytes;
  const ssize_t size = pipe ? ::read(pipe.get(), bytes.data(), bytes.size()) : -1;
  if (size == 0) pipe = Descriptor();
  return {bytes.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))};
}

template <typename... Types>
bool is_any(const records::Record& record) {
  return (std::holds_alternative<Types>(record) || ...);
}

}  // namespace

Intake::Intake(Execution so_far, RecordSink sink)
    : execution_(std::move(so_far)), sink_(std::move(sink)) {
  if (sink_) fcntl(records_.reader.get(), F_SETPIPE_SZ, largest_pipe);
}

std::vector<int> Intake::writers() const { return {records_.writer.get(), output_.writer.get()}; }

void Intake::close_writers() {
  records_.writer = Descriptor();
  output_.writer = Descriptor();
}

void Intake::watch(std::vector<pollfd>& watched) const {
  watched.push_back({output_.reader.get(), POLLIN});
  watched.push_back({records_.reader.get(), POLLIN});
}

bool Intake::read() {
  std::string& output = execution_.output;
  output += read_some(output_.reader);
  if (output.size() > kept_output) output.erase(0, output.size() - kept_output);

  bool anew = false;
  std::string_view left = unread_ += read_some(records_.reader);
  while (const auto bytes = records::take_message(left)) {
    auto record = records::decode<records::Record>(*bytes);
    anew |= is_any<records::Began, records::Fired, records::FailedAgain>(record);
    if (!sink_) {
      execution_.records.push_back(std::move(record));
      continue;
    }
    if (is_any<records::Began, records::Ended>(record)) execution_.records.push_back(record);
    sink_(std::move(record));
  }
  unread_.erase(0, unread_.size() - left.size());
  return anew;
}

Execution Intake::finish(const records::Exited& exited, bool timed_out) && {
  read();
  execution_.wait_status = exited.wait_status;
  execution_.peak_bytes = exited.peak_bytes;
  execution_.timed_out =
      timed_out && WIFSIGNALED(exited.wait_status);  // else it ended just in time
  execution_.seconds = std::chrono::duration<double>(Clock::now() - ordered_).count();
  return std::move(execution_);
}

}  // namespace oomfuzz::sweep
