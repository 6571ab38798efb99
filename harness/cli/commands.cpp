#include "harness/cli/commands.h"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <iostream>
#include <sstream>
#include <utility>

#include "harness/cli/requests.h"
#include "harness/model/errors.h"
#include "harness/records/files.h"
#include "harness/records/option_files.h"
#include "harness/records/report_file.h"
#include "harness/sweep/devices.h"
#include "harness/sweep/exec.h"
#include "harness/sweep/interrupt.h"
#include "harness/sweep/replay.h"
#include "harness/sweep/sweep.h"
#include "oracles/baseline.h"
#include "reports/board.h"
#include "reports/exit_status.h"
#include "reports/progress_bar.h"
#include "reports/terminal.h"
#include "reports/text.h"

namespace fs = std::filesystem;

namespace oomfuzz::cli {
namespace {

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

model::Baseline known_findings(const CommandLine& line, const sweep::Request& request,
                               const Installation& installation) {
  if (line.baseline) return records::read_baseline(*line.baseline);
  if (!request.program.scenario || line.write_baseline) return {};
  return records::read_baseline(installation.scenarios() / "known/baseline.json");
}

// What --write-baseline adds to. A file that is no baseline is refused, not overwritten.
model::Baseline baseline_to_update(const fs::path& path, const model::Baseline& known) {
  records::check_writable(path);
  const bool has_content = fs::is_regular_file(path) && !fs::is_empty(path);
  return has_content ? records::read_baseline(path) : known;
}

bool has_board(bool dry_run, std::size_t programs, std::size_t tools) {
  return !dry_run && (programs > 1 || tools > 1);
}

int run_sweeps(const CommandLine& line, const Installation& installation) {
  const auto requests = requests_for(line, installation);
  const model::Baseline known = known_findings(line, requests.front(), installation);
  model::Baseline accepted;
  if (line.write_baseline) accepted = baseline_to_update(*line.write_baseline, known);
  if (line.json) records::check_writable(*line.json);

  const bool with_board =
      has_board(line.request.dry_run, requests.size(), requests.front().tools.size());
  sweep::catch_interrupts();
  std::vector<model::Run> runs;
  runs.reserve(requests.size());
  std::string report;
  for (const sweep::Request& request : requests) {
    std::cout << std::exchange(report, "") << std::flush;
    reports::ProgressBar bar(stderr);
    model::Run& run = runs.emplace_back(
        sweep::sweep(request, installation, std::bind_front(&reports::ProgressBar::show, &bar)));
    if (line.write_baseline) accepted = oracles::updated_baseline(std::move(accepted), run);
    oracles::apply_baseline(line.write_baseline ? accepted : known, run);
    report = reports::render(run, name_in_this_shell(installation), with_board) + '\n';
    if (!run.complete) break;
  }

  if (with_board) report += reports::render_board(runs, name_in_this_shell(installation));

  // Files first: a reader that closes our output must not cost them.
  const reports::Conclusion conclusion = reports::conclude(runs);
  if (line.json) records::write_report(*line.json, runs);
  if (line.write_baseline && conclusion.status == reports::ExitStatus::passed) {
    records::write_baseline(*line.write_baseline, accepted);
    report += "Known findings were written to " + line.write_baseline->string() + ".\n";
  }
  std::cout << report << conclusion.line << '\n';
  return static_cast<int>(conclusion.status);
}

int show_report(const fs::path& path, const Installation& installation) {
  const auto runs = records::read_report(path);
  const std::string command = name_in_this_shell(installation);
  const bool with_board = has_board(runs.front().dry_run, runs.size(), runs.front().tools.size());
  for (const model::Run& run : runs) std::cout << reports::render(run, command, with_board) << '\n';
  if (with_board) std::cout << reports::render_board(runs, command);
  const reports::Conclusion conclusion = reports::conclude(runs);
  std::cout << conclusion.line << '\n';
  return static_cast<int>(conclusion.status);
}

int run_once(const CommandLine& line, const Installation& installation) {
  const sweep::Request request = requests_for(line, installation).front();
  const model::Device device =
      sweep::choose_device(request.device, installation.has_cuda(), sweep::count_real_gpus());
  if (const auto option = sweep::option_needing_gpu(request);
      option && device == model::Device::cpu) {
    throw model::InputError(*option + " needs the device vgpu or cuda.");
  }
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

void list(const Installation& installation) {
  std::vector<reports::Row> scenarios;
  for (const std::string& name : installation.scenario_names()) {
    scenarios.push_back(
        {name, records::read_scenario(installation.scenarios() / (name + ".json")).about});
  }
  std::cout << "Scenarios (--scenario)\n"
            << reports::table("  ", scenarios) << "\nTools (--tool)\n";
  for (const std::string& name : installation.tool_names()) std::cout << "  " << name << '\n';

  std::vector<reports::Row> devices{{"cpu", "PyTorch's CPU allocator"}};
  if (installation.has_cuda()) {
    devices.push_back({"vgpu", "PyTorch's CUDA build on a virtual GPU"});
    devices.push_back({"cuda", "a real GPU; found: " + std::to_string(sweep::count_real_gpus())});
  }
  std::cout << "\nDevices (--device)\n" << reports::table("  ", devices);
  if (!installation.has_cuda()) return;

  std::vector<reports::Row> cards;
  for (const model::GpuProfile& card : records::read_gpu_profiles(installation.gpu_profiles())) {
    const std::string architecture = "sm_" + std::to_string(card.capability);
    cards.push_back({card.names.front(), std::to_string(card.memory_mib >> 10) + " GiB",
                     architecture,
                     card.names.back() == architecture ? "is --gpu " + architecture : ""});
  }
  std::cout << "\nCards for vgpu (--gpu); the first is the default\n"
            << reports::table("  ", cards);
}

}  // namespace

int run_command(const CommandLine& line) {
  switch (line.command) {
    case Command::sweep:
      return run_sweeps(line, Installation());
    case Command::exec:
      return run_once(line, Installation());
    case Command::report:
      return show_report(line.report, Installation());
    case Command::list:
      list(Installation());
      break;
    case Command::print:
      std::cout << line.text;
      break;
  }
  return 0;
}

}  // namespace oomfuzz::cli
