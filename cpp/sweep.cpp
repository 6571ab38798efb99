// `sweep_function`: the command's own sweep, of a function in place of a script.
#include "harness/sweep/sweep.h"

#include <dlfcn.h>

#include <cstdlib>
#include <iterator>
#include <sstream>

#include "cpp/body_run.h"
#include "harness/cli/requests.h"
#include "harness/model/errors.h"
#include "harness/model/wording.h"
#include "harness/sweep/replay.h"
#include "injectors/shim/control.h"
#include "oomfuzz/oomfuzz.h"
#include "reports/exit_status.h"

namespace oomfuzz {
namespace {

namespace fs = std::filesystem;

using model::Device;

// Preloads cannot be added to a process that is running.
Device device_of_this_process() {
  if (injectors::shim::find_control() == nullptr) return Device::cpu;
  return dlsym(RTLD_DEFAULT, "oomfuzz_vgpu_load_values") != nullptr ? Device::vgpu : Device::cuda;
}

fs::path own_file() {
  Dl_info library{};
  dladdr(reinterpret_cast<void*>(&own_file), &library);
  return fs::canonical(library.dli_fname);
}

void refuse_what_needs_a_script(const cli::CommandLine& line, const fs::path& program) {
  const sweep::Request& request = line.request;
  const sweep::DeviceRequest& device = request.device;
  if (request.program.words != std::vector{program.string()} || request.program.scenario ||
      request.program.directory || !line.tools.empty() || request.check || request.ranks > 0 ||
      request.shard || request.strict || request.isolation != sweep::Isolation::fork ||
      line.resume || line.baseline || line.write_baseline || device.gpus || device.gpu ||
      device.values || device.allocator || device.limits != model::Limits{}) {
    throw model::InputError(
        "a C++ sweep takes the options for points, --device, --fault, --error, --jobs, "
        "--timeout, --writable and the output files, and no others");
  }
  if (device.device && device.device != Device::cpu && device.device != device_of_this_process()) {
    throw model::InputError("--device " + name_of(*device.device) +
                            " needs its preload: give the test the ENVIRONMENT " +
                            "in CMake's oomfuzz_VGPU_ENVIRONMENT or oomfuzz_CUDA_ENVIRONMENT");
  }
}

sweep::Function function_for(const std::function<void()>& body, const Caller& caller,
                             const fs::path& program) {
  const std::string place = caller.file + (":" + std::to_string(caller.line));
  const model::Handler handler{model::without_folder(caller.file), caller.file, caller.line, place};
  sweep::Function function{[&body, handler](int socket, Device device) {
    cpp::serve_body(socket, device, body, handler);
  }};
  for (const char* name : {"LD_LIBRARY_PATH", "LD_PRELOAD"}) {
    const char* value = std::getenv(name);
    if (value != nullptr && device_of_this_process() != Device::cpu) {
      function.head += name + ("=" + sweep::shell_quoted(value)) + ' ';
    }
  }
  function.head += "OOMFUZZ_OPTIONS='";
  function.tail = "' " + sweep::shell_quoted(program);
  for (const std::string& word : caller.arguments) function.tail += ' ' + sweep::shell_quoted(word);
  return function;
}

Report report_of(const cli::Runs& runs) {
  const reports::Conclusion conclusion = reports::conclude(runs);
  Report report{static_cast<int>(conclusion.status),
                cli::terminal_text(runs, 0, "oomfuzz") + conclusion.line + '\n'};
  for (const model::Trial& trial : runs.front().trials) {
    if (trial.round > 0) continue;
    const model::Truth truth = trial.truth.value_or(model::Truth{});
    report.trials.push_back({trial.key.nth.value_or(0), trial.bytes.value_or(0), trial.fired,
                             trial.outcome ? name_of(*trial.outcome) : "", name_of(truth.phase),
                             truth.module, truth.op, name_of(truth.thread), truth.step});
  }
  for (const model::Finding& finding : runs.front().findings) {
    report.findings.push_back(
        {name_of(finding.key.kind), name_of(finding.severity), finding.message, finding.replay});
  }
  return report;
}

}  // namespace

Report sweep_function(const std::function<void()>& body, std::vector<std::string> options,
                      const Caller& caller) {
  const fs::path program = fs::read_symlink("/proc/self/exe");
  const char* more = std::getenv("OOMFUZZ_OPTIONS");
  std::istringstream words(more != nullptr ? more : "");
  options.insert(options.end(), std::istream_iterator<std::string>(words), {});
  options.push_back(program);
  const cli::CommandLine line = cli::parse_command_line(options);
  refuse_what_needs_a_script(line, program);
  line.check_outputs();

  const sweep::Installation installation(own_file());
  sweep::Request request = cli::common_request(line, installation);
  request.device.device = request.device.device.value_or(device_of_this_process());
  request.program.function = function_for(body, caller, program);
  sweep::Listener quiet;
  const cli::Runs runs{sweep::sweep(request, installation, quiet)};
  if (const auto failures = line.outputs.write(runs); !failures.empty()) {
    throw model::HarnessError(failures.front());
  }
  return report_of(runs);
}

}  // namespace oomfuzz
