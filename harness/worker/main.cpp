// The worker. Only the `oomfuzz` command starts it:
//
//   oomfuzz-worker fork    DEVICE PROGRAM...   imports once; each job is a fork
//   oomfuzz-worker process DEVICE PROGRAM...   imports nothing; each job is a new `job` process
//   oomfuzz-worker job     DEVICE START SCRATCH PROGRAM...
//   oomfuzz-worker exec    DEVICE PROGRAM...   plain Python on that device
//
// Descriptor 3 is the command's socket. In `job` it is the record pipe, and the ranks' follow it.
// OOMFUZZ_PYTHON names the interpreter that it stands in for.
#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

#include <iostream>
#include <sstream>

#include "harness/truth/step_counter.h"
#include "harness/worker/interpreter.h"
#include "harness/worker/job.h"
#include "injectors/shim/control.h"

namespace oomfuzz::worker {
namespace {

using agent::Assignment;
using Words = std::vector<std::string>;

constexpr int inherited_descriptor = 3;

process::Descriptor take_inherited(int offset = 0) {
  process::checked(fcntl(inherited_descriptor + offset, F_SETFD, FD_CLOEXEC),
                   "find the descriptor that the oomfuzz command passes to its worker");
  return process::Descriptor(inherited_descriptor + offset);
}

std::vector<char*> argv_of(Words& words) {
  std::vector<char*> argv;
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);
  return argv;
}

Words python_command(Words::const_iterator program, Words::const_iterator end) {
  Words command{std::getenv("OOMFUZZ_PYTHON")};
  command.insert(command.end(), program, end);
  return command;
}

// An argument cannot hold every byte.
std::string to_word(std::string_view bytes) {
  std::string word;
  for (const char byte : bytes) word += std::to_string(byte) + ' ';
  return word;
}

std::string from_word(const std::string& word) {
  std::istringstream numbers(word);
  std::string bytes;
  for (int byte = 0; numbers >> byte;) bytes += static_cast<char>(byte);
  return bytes;
}

[[noreturn]] void exec_job(Words words, const Assignment& assignment) {
  words[1] = "job";
  words.insert(words.begin() + 3,
               {to_word(records::encode<records::Order>(assignment.start)), assignment.scratch});
  // Out of the way first, since one may stand where another belongs.
  const auto aside = [](const process::Descriptor& pipe) {
    return fcntl(pipe.get(), F_DUPFD_CLOEXEC, inherited_descriptor + 1 + model::most_ranks);
  };
  std::vector<int> pipes{aside(assignment.records)};
  for (const process::Descriptor& pipe : assignment.others) pipes.push_back(aside(pipe));
  for (int place = inherited_descriptor; const int pipe : pipes) dup2(pipe, place++);
  execv("/proc/self/exe", argv_of(words).data());
  _exit(1);
}

int run_plainly(Words& command) {
  const char* step = std::getenv("OOMFUZZ_NEIGHBOUR_STEP");
  if (step != nullptr && std::string_view(step) != "0" &&
      injectors::shim::find_control() != nullptr) {
    truth::count_steps([](int steps) { injectors::shim::find_control()->set_step(steps); });
  }
  return run_as_python(static_cast<int>(command.size()), argv_of(command).data());
}

// Spares each trial on vgpu the work: see vgpu/work.h.
void load_values() {
  if (void* load = dlsym(RTLD_DEFAULT, "oomfuzz_vgpu_load_values"))
    reinterpret_cast<void (*)()>(load)();
}

int run(const Words& words) {
  const std::string& mode = words.at(1);
  const auto device = model::named<model::Device>(words.at(2)).value();
  Words command = python_command(words.begin() + (mode == "job" ? 5 : 3), words.end());
  if (mode == "exec") return run_plainly(command);

  process::Descriptor inherited = take_inherited();
  const auto prepare = [&] {
    start_python(command, OOMFUZZ_TORCH);
    load_values();
  };
  const auto work = [&](Assignment assignment) { run_job(std::move(assignment), device, command); };
  if (mode == "job") {
    Assignment job{std::get<records::Start>(records::decode<records::Order>(from_word(words[3]))),
                   std::move(inherited), words[4]};
    for (int rank = 0; job.start.job.ranks && rank < job.start.job.ranks->count; ++rank) {
      job.others.push_back(take_inherited(1 + rank));
    }
    prepare();
    work(std::move(job));
  } else if (mode == "fork") {
    agent::serve(std::move(inherited), command, {prepare, fork_python, work});
  } else {
    agent::serve(std::move(inherited), command,
                 {[] {}, fork, [&](const Assignment& job) { exec_job(words, job); }});
  }
  _exit(0);  // without waiting for PyTorch's destructors
}

}  // namespace
}  // namespace oomfuzz::worker

int main(int argc, char** argv) {
  try {
    if (argc < 4 || std::getenv("OOMFUZZ_PYTHON") == nullptr) {
      throw std::runtime_error("this program is started by the oomfuzz command");
    }
    return oomfuzz::worker::run({argv, argv + argc});
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    _exit(1);
  }
}
