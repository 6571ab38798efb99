#include "harness/cli/commands.h"

#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <iostream>
#include <sstream>

#include "harness/cli/listings.h"
#include "harness/cli/recorder.h"
#include "harness/cli/requests.h"
#include "harness/cli/saved_runs.h"
#include "harness/model/errors.h"
#include "harness/records/files.h"
#include "harness/records/option_files.h"
#include "harness/records/report_file.h"
#include "harness/sweep/devices.h"
#include "harness/sweep/exec.h"
#include "harness/sweep/interrupt.h"
#include "harness/sweep/replay.h"
#include "oracles/baseline.h"
#include "reports/exit_status.h"
#include "reports/terminal.h"
#include "reports/text.h"

namespace fs = std::filesystem;

namespace oomfuzz::cli {
namespace {

using reports::ExitStatus;
using sweep::Installation;

std::string name_in_this_shell(const Installation& installation) {
  const char* path = std::getenv("PATH");
  std::istringstream folders(path != nullptr ? path : "");
  std::error_code ignored;
  for (std::string folder; std::getline(folders, folder, ':');) {
    const fs::path candidate = fs::path(folder) / "oomfuzz";
    if (fs::equivalent(candidate, installation.command(), ignored)) return "oomfuzz";
    if (fs::is_regular_file(candidate, ignored)) break;
  }
  return sweep::shell_quoted(installation.command());
}

// The findings that do not fail the command, as --write-baseline adds to them.
class Known {
 public:
  Known(const CommandLine& line, const Installation& installation) : file_(line.write_baseline) {
    if (line.baseline) {
      entries_ = records::read_baseline(*line.baseline);
    } else if (line.request.program.scenario && !file_) {
      entries_ = records::read_baseline(installation.scenarios() / "known/baseline.json");
    }
    if (!file_) return;
    // A file that is no baseline is refused, not overwritten.
    records::check_writable(*file_);
    if (fs::is_regular_file(*file_) && !fs::is_empty(*file_)) {
      entries_ = records::read_baseline(*file_);
    }
  }

  [[nodiscard]] const model::Baseline& entries() const { return entries_; }

  void apply(model::Run& run) {
    if (file_) entries_ = oracles::updated_baseline(std::move(entries_), run);
    oracles::apply_baseline(entries_, run);
    if (!run.shard) return;
    run.baseline = entries_;
    std::erase_if(run.baseline, [&](const auto& known) { return known.scenario != run.scenario; });
  }

  // Returns a line to say so.
  [[nodiscard]] std::string write() const {
    if (!file_) return "";
    records::write_baseline(*file_, entries_);
    return reports::printable("Known findings were written to " + file_->string() + ".\n");
  }

 private:
  std::optional<fs::path> file_;
  model::Baseline entries_;
};

// The runs before `shown` are on the terminal already.
int publish(const Runs& runs, std::size_t shown, const Outputs& outputs, const Known* known,
            const Installation& installation) {
  // Files first: a reader that closes our output must not cost them.
  const std::vector<std::string> failures = outputs.write(runs);
  if (outputs.json && failures.empty() && known != nullptr) records::remove_journal(*outputs.json);
  const reports::Conclusion conclusion = reports::conclude(runs);
  std::string text = terminal_text(runs, shown, name_in_this_shell(installation));
  if (known != nullptr && conclusion.status == ExitStatus::passed) text += known->write();
  std::cout << text << conclusion.line << '\n' << std::flush;
  for (const std::string& failure : failures) {
    std::cerr << "oomfuzz: " << reports::printable(failure) << '\n';
  }
  return static_cast<int>(failures.empty() ? conclusion.status : ExitStatus::nothing_tested);
}

int run_sweeps(const CommandLine& line, const Installation& installation) {
  const auto requests = requests_for(line, installation);
  Known known(line, installation);
  line.check_outputs();
  Runs runs;
  for (const sweep::Request& request : requests)
    runs.push_back(sweep::unbegun(request, installation));
  if (line.resume) resume(*line.resume, runs);

  sweep::catch_interrupts();
  std::size_t shown = 0;
  for (std::size_t index = 0; index < runs.size(); ++index) {
    for (; shown < index; ++shown) {
      std::cout << reports::render(runs[shown], name_in_this_shell(installation), has_board(runs))
                << std::endl;
    }
    try {
      Recorder recorder(line.outputs.json, runs, index, known.entries());
      runs[index] = sweep::sweep(requests[index], installation, recorder, runs[index]);
    } catch (const model::HarnessError&) {
      if (sweep::interruption() == 0) throw;
    }
    known.apply(runs[index]);
    if (!runs[index].complete || sweep::interruption() != 0) break;
  }
  return publish(runs, shown, line.outputs, &known, installation);
}

int merge_shards(const CommandLine& line, const Installation& installation) {
  Known known(line, installation);
  line.check_outputs();
  Runs runs = merge(line.reports);
  if (line.baseline || line.write_baseline) {
    for (model::Run& run : runs) known.apply(run);
  }
  return publish(runs, 0, line.outputs, &known, installation);
}

int run_once(const CommandLine& line, const Installation& installation) {
  const sweep::Request request = requests_for(line, installation).front();
  const model::Device device =
      sweep::choose_device(request.device, installation.has_cuda(), sweep::count_real_gpus());
  if (const auto why = sweep::why_not_on(device, request)) throw model::InputError(*why);
  const int status = sweep::exec_program({installation, request.program, device, request.device});
  if (WIFEXITED(status)) return WEXITSTATUS(status);

  const int signal = WTERMSIG(status);
  const rlimit no_core_dump{0, 0};
  setrlimit(RLIMIT_CORE, &no_core_dump);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  std::raise(signal);
  return 128 + signal;
}

}  // namespace

int run_command(const CommandLine& line) {
  if (line.command == Command::print) {
    std::cout << line.text;
    return 0;
  }
  const Installation installation(fs::read_symlink("/proc/self/exe"));
  switch (line.command) {
    case Command::resume:
      return run_sweeps(with_saved_words(line), installation);
    case Command::exec:
      return run_once(line, installation);
    case Command::report:
      line.check_outputs();
      return publish(records::read_report(line.reports.at(0)), 0, line.outputs, nullptr,
                     installation);
    case Command::merge:
      return merge_shards(line, installation);
    case Command::list:
      list(std::cout, installation);
      return 0;
    case Command::doctor:
      return doctor(std::cout, installation) ? 0 : static_cast<int>(ExitStatus::nothing_tested);
    default:
      return run_sweeps(line, installation);
  }
}

}  // namespace oomfuzz::cli
