#include "harness/cli/flags.h"

#include <algorithm>

#include "harness/cli/values.h"
#include "harness/model/errors.h"

namespace oomfuzz::cli {
namespace {

using model::InputError;
using Words = std::vector<std::string>;
using Text = const std::string&;

// Declares flags whose values go to `take(flag, value)`.
class Flags {
 public:
  using Take = std::function<void(Text flag, Text value)>;

  Flags(CLI::App& app, std::string group) : app_(app), group_(std::move(group)) {}

  CLI::Option* once(Text flag, Text value, Text help, const Take& take) {
    return repeated(flag, value, help, take)->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
  }

  CLI::Option* repeated(Text flag, Text value, Text help, const Take& take) {
    const auto take_all = [flag, take](const CLI::results_t& values) {
      for (Text each : values) take(flag, each);
      return true;
    };
    return app_.add_option(flag, take_all, help)
        ->type_name(value)
        ->group(group_)
        ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  }

  void ranges(Text flag, Text help, std::vector<sweep::Range>& into, int least) {
    repeated(flag, "N[-M]", help, [&into, least](Text name, Text value) {
      into.push_back(parse_range(name, value, least));
    })->delimiter(',');
  }

  template <typename Enum>
  void names(Text flag, std::vector<Enum>& into) {
    repeated(flag, "NAME", CLI::detail::join(choices_of<Enum>(), ", "),
             [&into](Text name, Text value) { into.push_back(parse_name<Enum>(name, value)); })
        ->delimiter(',');
  }

  void texts(Text flag, Text value, Text help, Words& into) {
    repeated(flag, value, help, [&into](Text, Text text) { into.push_back(text); });
  }

  void path(Text flag, Text value, Text help, std::optional<std::filesystem::path>& into) {
    once(flag, value, help, [&into](Text name, Text text) {
      if (text.empty()) throw InputError(name + ": the path is empty");
      into = text;
    });
  }

  void on(Text flag, Text help, bool& into) { app_.add_flag(flag, into, help)->group(group_); }

 private:
  CLI::App& app_;
  std::string group_;
};

void add_point_flags(CLI::App& app, sweep::Request& request) {
  sweep::Selection& selection = request.selection;
  Flags flags(app, "Points (by default, a few allocations of each site)");
  flags.ranges("--nth", "allocations by their number in the census, from 1", selection.nth, 1);
  flags.texts("--site", "ID", "a site, as --dry-run lists them", selection.sites);
  flags.ranges("--occurrence", "which allocations of that site, from 1", selection.occurrences, 1);
  flags.names("--phase", selection.phases);
  flags.names("--activity", selection.activities);
  flags.names("--thread", selection.threads);
  flags.texts("--module", "GLOB", "by the name in named_modules(); '' is the root",
              selection.modules);
  flags.texts("--op", "GLOB", "by the operator that was called, such as aten::linear",
              selection.ops);
  flags.ranges("--step", "optimizer steps, from 0", selection.steps, 0);
  flags.ranges("--micro-batch", "micro-batches of a step, from 0", selection.micro_batches, 0);
  flags.once("--min-bytes", "SIZE", "only requests of at least this size, such as 1MiB",
             [&](Text flag, Text value) { selection.min_bytes = parse_size(flag, value); });
  flags.on("--all", "try every selected allocation", selection.all);
  flags.once("--sample", "N", "try N of them, chosen at random",
             [&](Text flag, Text value) { selection.sample = parse_integer(flag, value, 1); });
  flags.once("--seed", "N", "for --sample (default 0)",
             [&](Text flag, Text value) { selection.seed = parse_integer(flag, value, 0); });
  flags.once("--steps", "N|all", "take points from the first N optimizer steps (default 3)",
             [&](Text flag, Text value) {
               request.steps_chosen = true;
               request.steps.reset();
               if (value != "all") request.steps = parse_integer(flag, value, 1, 1'000'000'000);
             });
  flags.on("--dry-run", "take the census and list the points; fail nothing", request.dry_run);
}

}  // namespace

void add_device_flags(CLI::App& app, sweep::DeviceRequest& device) {
  Flags flags(app, "Device");
  flags.once("--device", "NAME", "auto (the default), cuda, vgpu (a virtual GPU) or cpu",
             [&](Text flag, Text value) {
               parse_choice(flag, value, {"auto", "cuda", "vgpu", "cpu"});
               device.device = model::named<model::Device>(value);
             });
  flags.once("--gpus", "N", "how many GPUs the program sees (on vgpu, 1 by default)",
             [&](Text flag, Text value) { device.gpus = parse_integer(flag, value, 1, 16); });
  flags.once("--gpu", "PROFILE", "the card for vgpu: sm_75 to sm_100, or a name such as A100",
             [&](Text, Text value) { device.gpu = value; });
  flags.once(
      "--values", "NAME", "what vgpu computes: all (the default), small (for big models) or none",
      [&](Text flag, Text value) { device.values = parse_name<model::Values>(flag, value); });
  flags.once("--allocator", "MODE", "native, expandable_segments or cudaMallocAsync",
             [&](Text flag, Text value) {
               device.allocator = parse_name<model::AllocatorMode>(flag, value);
             });
  flags.once(
      "--capacity", "SIZE", "the memory of each card; shrinks a real one too",
      [&](Text flag, Text value) {
        device.limits.capacity = parse_size(flag, value);
        if (device.limits.capacity < 1 << 20 || device.limits.capacity > std::int64_t{1} << 41) {
          throw InputError(flag + " '" + value + "': expected 1MiB to 2TiB, with its unit");
        }
      });
  flags.once("--reserve", "SIZE", "memory of each card that the program cannot have",
             [&](Text flag, Text value) { device.limits.reserve = parse_size(flag, value); });
  flags.once("--neighbour", "SIZE[@STEP]", "another process takes this much, at that step",
             [&](Text flag, Text value) {
               const std::size_t at = value.find('@');
               device.limits.neighbour = parse_size(flag, value.substr(0, at));
               device.limits.neighbour_step =
                   at == std::string::npos ? 0
                                           : static_cast<int>(parse_integer(
                                                 flag, value.substr(at + 1), 0, 1'000'000'000));
             });
}

void add_baseline_flags(CLI::App& app, CommandLine& line) {
  Flags flags(app, "Fault and judging");
  flags.path("--baseline", "FILE", "known findings, which do not fail the run", line.baseline);
  flags.path("--write-baseline", "FILE", "accept this run's findings as known",
             line.write_baseline);
}

void add_output_flags(CLI::App& app, Outputs& outputs) {
  Flags flags(app, "Output");
  flags.path("--json", "FILE", "the whole report, kept up to date as trials finish", outputs.json);
  flags.path("--junit", "FILE", "for CI readers", outputs.junit);
  flags.path("--html", "FILE", "one page that needs no network", outputs.html);
}

void add_sweep_flags(CLI::App& app, CommandLine& line) {
  sweep::Request& request = line.request;
  Flags(app, "Options")
      .once("--scenario", "NAME|all", "a built-in program with its known findings",
            [&](Text, Text value) { request.program.scenario = value; });
  add_device_flags(app, request.device);
  add_point_flags(app, request);

  Flags judging(app, "Fault and judging");
  judging.once(
      "--fault", "NAME", "once (the default), persistent, pressure, deferred, driver, none",
      [&](Text flag, Text value) { request.fault = parse_name<model::Fault>(flag, value); });
  judging
      .repeated("--error", "SHAPE|all", CLI::detail::join(choices_of<model::ErrorShape>(), ", "),
                [&](Text flag, Text value) {
                  Words shapes = choices_of<model::ErrorShape>();
                  shapes.emplace_back("all");
                  parse_choice(flag, value, shapes);
                  for (Text name : shapes) {
                    const auto shape = model::named<model::ErrorShape>(name);
                    if (shape && (value == name || value == "all") &&
                        std::count(request.errors.begin(), request.errors.end(), *shape) == 0) {
                      request.errors.push_back(*shape);
                    }
                  }
                })
      ->delimiter(',');
  judging.texts("--tool", "NAME|FILE.py", "an attribution tool to judge, all, or none; repeats",
                line.tools);
  judging.path("--check", "FILE.py", "your own invariant, check(state), to hold after a recovery",
               request.check);
  judging.on("--strict", "a redrawn dropout mask or a batch that batch norm saw twice is an error",
             request.strict);
  add_baseline_flags(app, line);

  Flags running(app, "Running");
  running.once("--jobs", "N", "trials at a time (default: what cores and memory allow; on cuda, 1)",
               [&](Text flag, Text value) { request.jobs = parse_integer(flag, value, 1, 256); });
  running.once("--timeout", "SECONDS", "for a run (default: 10 times the census, at least 30)",
               [&](Text flag, Text value) { request.timeout = parse_seconds(flag, value); });
  running.once("--isolation", "fork|process", "process starts each trial anew; it is far slower",
               [&](Text flag, Text value) {
                 request.isolation = parse_name<sweep::Isolation>(flag, value);
               });
  running.path("--directory", "FOLDER", "run the program there", request.program.directory);
  running.repeated("--writable", "FOLDER", "let the program really write there; / for everywhere",
                   [&](Text, Text value) { request.writable.emplace_back(value); });
  running.once("--nproc-per-node", "N", "run a torchrun script as N ranks",
               [&](Text flag, Text value) {
                 request.ranks = static_cast<int>(parse_integer(flag, value, 1, model::most_ranks));
               });
  running.once("--rank", "R", "the rank to fail (default: the first and the last in turn)",
               [&](Text flag, Text value) {
                 request.rank = parse_integer(flag, value, 0, model::most_ranks - 1);
               });
  running.once("--shard", "I/N", "only the I-th of N shares of the points, from 1; see merge",
               [&](Text flag, Text value) { request.shard = parse_shard(flag, value); });
  running.path("--resume", "FILE", "go on with the sweep that wrote this JSON report", line.resume);
  add_output_flags(app, line.outputs);
}

}  // namespace oomfuzz::cli
