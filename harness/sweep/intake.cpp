#include "harness/sweep/intake.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>

namespace oomfuzz::sweep {
namespace {

using process::Descriptor;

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

Intake::Intake(const records::Job& job, RecordSink sink)
    : streams_(1 + (job.ranks ? job.ranks->count : 0)), sink_(std::move(sink)) {
  if (job.ranks) ranks_.emplace(*job.ranks, job.purpose == records::Purpose::trial);
  for (const Stream& stream : streams_) {
    if (sink_) fcntl(stream.pipe.reader.get(), F_SETPIPE_SZ, largest_pipe);
  }
}

std::vector<int> Intake::writers() const {
  std::vector<int> ends;
  ends.reserve(streams_.size() + 1);
  for (const Stream& stream : streams_) ends.push_back(stream.pipe.writer.get());
  ends.insert(ends.begin() + 1, output_.writer.get());
  return ends;
}

void Intake::close_writers() {
  for (Stream& stream : streams_) stream.pipe.writer = Descriptor();
  output_.writer = Descriptor();
}

void Intake::watch(std::vector<pollfd>& watched) const {
  watched.push_back({output_.reader.get(), POLLIN});
  for (const Stream& stream : streams_) watched.push_back({stream.pipe.reader.get(), POLLIN});
}

bool Intake::read() {
  std::string& output = execution_.output;
  output += read_some(output_.reader);
  if (output.size() > kept_output) output.erase(0, output.size() - kept_output);

  bool anew = false;
  for (int rank = -1; Stream & stream : streams_) {
    std::string_view left = stream.unread += read_some(stream.pipe.reader);
    while (const auto bytes = records::take_message(left)) {
      auto record = records::decode<records::Record>(*bytes);
      anew |= is_any<records::Began, records::Fired, records::FailedAgain>(record);
      if (const auto* exited = std::get_if<records::RankExited>(&record); exited && ranks_) {
        ranks_->exited(*exited);
      } else if (rank < 0 || !ranks_ || !ranks_->take(rank, record)) {
        keep(std::move(record));
      }
    }
    stream.unread.erase(0, stream.unread.size() - left.size());
    ++rank;
  }
  return anew;
}

void Intake::keep(records::Record&& record) {
  if (!sink_) return execution_.records.push_back(std::move(record));
  if (is_any<records::Began, records::Ended>(record)) execution_.records.push_back(record);
  sink_(std::move(record));
}

Execution Intake::finish(const records::Exited& exited, bool timed_out) && {
  read();
  execution_.wait_status = exited.wait_status;
  execution_.peak_bytes = exited.peak_bytes;
  execution_.timed_out =
      timed_out && WIFSIGNALED(exited.wait_status);  // else it ended just in time
  execution_.seconds = std::chrono::duration<double>(Clock::now() - ordered_).count();
  if (ranks_) ranks_->conclude(execution_);
  return std::move(execution_);
}

}  // namespace oomfuzz::sweep
