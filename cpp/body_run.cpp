#include "cpp/body_run.h"

#include <ATen/Parallel.h>
#include <c10/util/Exception.h>
#include <c10/util/Type.h>
#include <fcntl.h>
#include <unistd.h>

#include <cstdio>

#include "cpp/native_stack.h"
#include "harness/agent/agent.h"
#include "harness/agent/fork_server.h"
#include "harness/process/inspection.h"
#include "oomfuzz/oomfuzz.h"

namespace oomfuzz::cpp {
namespace {

using records::Ended;
using records::Ending;

// What the test has open leads past the private files, and shares its offset with every trial.
void reopen_files() {
  for (const process::OpenFile& file : process::open_files()) {
    if (!S_ISREG(file.type)) continue;
    const std::filesystem::path link = "/proc/self/fd/" + std::to_string(file.fd);
    const std::filesystem::path path = std::filesystem::read_symlink(link);
    const process::Descriptor own(process::checked(
        open((std::filesystem::exists(path) ? path : link).c_str(), fcntl(file.fd, F_GETFL)),
        "reopen " + path.string()));
    lseek(own.get(), lseek(file.fd, 0, SEEK_CUR), SEEK_SET);
    dup2(own.get(), file.fd);
  }
}

class BodyRun final : agent::Host {
 public:
  BodyRun(const records::Job& job, model::Device device, agent::Channel& channel)
      : channel_(channel), agent_(job, device, stack_, channel, nullptr, *this) {
    stack_.report_to(agent_.tracker());
  }

  [[noreturn]] void run(const std::function<void()>& body, const model::Handler& handler) {
    try {
      body();
      stack_.catch_up();
    } catch (const CheckFailed& failure) {
      channel_.send(records::Handled{handler});
      channel_.send(records::CheckFailed{failure.what()});
    } catch (const std::exception& thrown) {
      const auto* own = dynamic_cast<const c10::Error*>(&thrown);
      const std::string type = c10::demangle(typeid(thrown).name());
      const model::Error error{type.substr(type.rfind(':') + 1),
                               own != nullptr ? own->msg() : thrown.what()};
      if (is_fault(error.message)) {
        channel_.send(records::Raised{error});
        end({Ending::escaped, error}, 1);
      }
      std::fprintf(stderr, "%s: %s\n", type.c_str(), error.message.c_str());
      channel_.send(records::Handled{handler});
      end({Ending::failed, error}, 1);
    }
    end({}, 0);
  }

 private:
  // By its words up to the first figure, since it may have been thrown again as another type.
  [[nodiscard]] bool is_fault(const std::string& text) const {
    return message_ && text.find(message_->substr(0, message_->find_first_of("0123456789\n"))) !=
                           std::string::npos;
  }

  void on_fault(std::string_view message) override {
    message_ = message;
    NativeStack::on_fault();
  }
  void on_point(const model::Target&) override {}
  void on_forward(const std::string&) override {}
  void on_step(int) override {}
  bool means_to_train() override { return true; }

  // The function's checks come at its end, so it is stopped only if it cannot get there.
  void stop(const Ended& ended) override {
    if (ended.ending == Ending::broke || ended.ending == Ending::stopped_failing) end(ended, 0);
  }

  [[noreturn]] void end(const Ended& ended, int status) {
    std::fflush(nullptr);
    channel_.send(ended);
    _exit(status);
  }

  agent::Channel& channel_;
  std::optional<std::string> message_;
  NativeStack stack_;
  agent::Agent agent_;
};

}  // namespace

void serve_body(int socket, model::Device device, const std::function<void()>& body,
                const model::Handler& handler) {
  const auto run = [&](agent::Assignment assignment) {
    agent::Channel channel(std::move(assignment.records));
    channel.send(records::Began{OOMFUZZ_TORCH});
    try {
      at::set_num_threads(1);
      reopen_files();
      std::atexit([] { _exit(1); });  // a function that exits has not returned
      (new BodyRun(assignment.start.job, device, channel))->run(body, handler);
    } catch (const std::exception& error) {
      channel.send(Ended{Ending::broke, model::Error{"the sweep failed", error.what()}});
    } catch (...) {
      std::abort();  // as it would if nobody caught it
    }
    _exit(1);
  };
  try {
    agent::serve(process::Descriptor(socket), {}, {[] {}, fork, run});
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
  }
  _exit(0);
}

}  // namespace oomfuzz::cpp
