#include "harness/cli/commands.h"

#include <algorithm>

#include <iostream>

#include "harness/cli/autosave.h"
#include "harness/cli/fit.h"
#include "harness/cli/known.h"
#include "harness/cli/listings.h"
#include "harness/cli/outputs.h"
#include "harness/cli/programs.h"
#include "harness/cli/saved_runs.h"
#include "harness/cli/specs.h"
#include "harness/environment/devices.h"
#include "harness/environment/python.h"
#include "harness/run/exec.h"
#include "harness/run/interrupt.h"
#include "harness/run/target.h"
#include "harness/sandbox/containment.h"
#include "model/errors.h"
#include "model/formats/files.h"
#include "model/formats/report_file.h"
#include "model/text.h"
#include "oracles/oracles.h"
#include "oracles/verdict.h"
#include "reports/last_line.h"
#include "reports/terminal.h"
#include "reports/text.h"
#include "system/command.h"
#include "system/descendants.h"

namespace fs = std::filesystem;

namespace oomfuzz::harness {
namespace {

using model::ExitStatus;

std::string name_in_this_shell(const Installation& installation) {
  std::error_code ignored;
  if (fs::equivalent(system::find_on_path("oomfuzz").value_or(""), installation.command(), ignored))
    return "oomfuzz";
  return model::shell_quoted(installation.command());
}

// What to type, for a sweep that has not finished.
std::string how_to_go_on(const model::Report& report, const std::optional<fs::path>& json,
                         const std::string& command) {
  if (report.verdict != model::Verdict::incomplete || interruption() == 0) return "";
  if (!json || formats::is_special(*json)) return "With --json FILE, a sweep can be resumed.\n";
  return "Resume: " + command + " --resume " + model::shell_quoted(fs::absolute(*json).string()) +
         '\n';
}

// The runs before `shown` are on the terminal already.
int publish(model::Runs runs, std::size_t shown, const model::Spec& asked, const Known* known,
            const Installation& installation) {
  for (model::Run& run : runs) run.spec.require_judged |= asked.require_judged;
  const model::Report report = oracles::conclude(std::move(runs));
  // Files first: a reader that closes our output must not cost them.
  const std::vector<std::string> failures = write_outputs(asked.outputs, report);
  const auto& json = asked.outputs.json;
  if (json && failures.empty() && known != nullptr) formats::remove_journal(*json);
  const std::string command = name_in_this_shell(installation);
  std::string text = terminal_text(report.runs, shown, command);
  if (known != nullptr && report.verdict > model::Verdict::nothing_tested) text += known->write();
  std::cout << text << how_to_go_on(report, json, command) << reports::last_line(report) << '\n'
            << std::flush;
  for (const std::string& failure : failures) {
    std::cerr << "oomfuzz: " << reports::printable(failure) << '\n';
  }
  return static_cast<int>(failures.empty() ? report.status : ExitStatus::nothing_tested);
}

int run_sweeps(const CommandLine& line, std::vector<model::Spec> specs, Known& known,
               const Installation& installation, const Budget& budget,
               bool seeks_launcher = false) {
  model::Runs runs;
  for (model::Spec& spec : specs) {
    spec.known = known.of(spec);
    model::Run& run = runs.emplace_back(unbegun(spec, *python_target(spec), installation));
    run.judgement = oracles::judge(run);
  }
  if (line.spec.resume) resume(*line.spec.resume, runs);

  std::size_t shown = 0;
  for (std::size_t index = 0; index < runs.size(); ++index) {
    for (; shown < index; ++shown) {
      std::cout << reports::render(runs[shown], name_in_this_shell(installation), has_board(runs))
                << '\n'
                << std::flush;
    }
    model::Run& run = runs[index];
    // A resumed sweep goes on as it began, which may have been in an earlier release.
    specs[index].seeks_handlers = run.spec.seeks_handlers;
    specs[index].adds_faults = run.spec.adds_faults;
    specs[index].compile = run.spec.compile;
    const bool had_finished = run.evidence.is_finished() && !run.evidence.torch.empty();
    try {
      Autosave autosave(line.spec.outputs.json, runs, index, seeks_launcher);
      run = sweep(specs[index], *python_target(specs[index]), installation, autosave,
                  budget.share(runs.size() - index), run);
    } catch (const ProgramFails& failure) {
      // One process or test must not stop the others.
      if (!specs[index].program.is_command || specs.front().script == specs.back().script) throw;
      run.evidence.complete = true;
      run.evidence.problem = failure.what();
    } catch (const std::runtime_error&) {
      if (interruption() == 0) throw;
    }
    if (!had_finished) run.judgement = oracles::judge(run);
    known.apply(run);
    if (!run.evidence.complete || interruption() != 0) break;
  }
  return publish(std::move(runs), shown, line.spec, &known, installation);
}

// The specs of a line that names a program of the user's.
std::vector<model::Spec> in_users_python(const CommandLine& line,
                                         const Installation& installation) {
  const auto why_not =
      line.spec.program.scenario ? std::nullopt : use_active_environment(installation);
  auto specs = specs_for(line, installation);
  const model::Program& program = specs.front().program;
  if (why_not && (!program.is_command || program.words != line.spec.program.words))
    std::cerr << "oomfuzz: " << reports::printable(*why_not) << '\n';
  return specs;
}

std::vector<model::Spec> look_into(const model::Spec& command, const Installation& installation) {
  Progress progress;
  return specs_in(command, installation, progress);
}

// A script that only starts the processes that do the work is swept as the command that it is.
int sweep_program(const CommandLine& line, const Installation& installation) {
  const Budget budget(line.spec.budget);
  const auto specs = in_users_python(line, installation);
  Known known(line.spec, installation);
  line.check_outputs();
  if (const auto gap = what_is_unguarded(containment_for(specs.front())))
    std::cerr << "oomfuzz: " << *gap << '\n';
  catch_interrupts();
  model::Spec command = specs.front();
  if (command.program.is_command)
    return run_sweeps(line, look_into(command, installation), known, installation, budget);
  const model::Selection& chosen = command.selection;
  const bool is_plain = command.program.scenario || command.rank || !chosen.nth.empty() ||
                        !chosen.sites.empty() || is_notebook(command.program.words[0]);
  const auto saved_as_command = is_of_a_command(line.spec.resume);
  try {
    if (saved_as_command != true)
      return run_sweeps(line, specs, known, installation, budget, !is_plain && !saved_as_command);
  } catch (const MayBeLauncher&) {  // NOLINT(bugprone-empty-catch): that is looked into below
  }
  spell_as_command(command.program, installation);
  const auto parts = look_into(command, installation);
  const bool has_others = std::any_of(parts.begin(), parts.end(), [](const model::Spec& part) {
    return part.program.test || part.program.process.value_or("").find('/') != std::string::npos;
  });
  return run_sweeps(line, has_others ? parts : specs, known, installation, budget);
}

int merge_shards(const CommandLine& line, const Installation& installation) {
  Known known(line.spec, installation);
  line.check_outputs();
  model::Runs runs = merge(line.reports);
  for (model::Run& run : runs) {
    run.judgement = oracles::judge(run);
    if (line.spec.baseline || line.spec.write_baseline) known.apply(run);
  }
  return publish(std::move(runs), 0, line.spec, &known, installation);
}

[[noreturn]] void run_once(const CommandLine& line, const Installation& installation) {
  const model::Spec spec = in_users_python(line, installation).front();
  const model::Device device =
      choose_device(spec.device, has_cuda(installation), count_real_gpus());
  if (const auto why = why_not_on(device, spec)) throw model::InputError(*why);
  system::end_likewise(exec_program({installation, *python_target(spec), spec, device}));
}

[[noreturn]] void keep_workers_warm(std::vector<std::string> command,
                                    const Installation& installation) {
  command.insert(command.begin(), {installation.worker(), "keep"});
  system::become(command);
  throw model::HarnessError("cannot start " + command[0]);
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
      return sweep_program(with_saved_words(line), installation);
    case Command::exec:
      run_once(line, installation);
    case Command::fit:
      return run_fit(line, installation);
    case Command::report:
      line.check_outputs();
      return publish(oracles::reopened(formats::read_report(line.reports.at(0))), 0, line.spec,
                     nullptr, installation);
    case Command::merge:
      return merge_shards(line, installation);
    case Command::warm:
      keep_workers_warm(line.spec.program.words, installation);
    case Command::list:
      list(std::cout, installation);
      return 0;
    case Command::doctor:
      return doctor(std::cout, installation) ? 0 : static_cast<int>(ExitStatus::nothing_tested);
    default:
      return sweep_program(line, installation);
  }
}

}  // namespace oomfuzz::harness
