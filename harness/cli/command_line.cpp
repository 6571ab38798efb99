#include "harness/cli/command_line.h"

#include <CLI/CLI.hpp>
#include <algorithm>

#include "harness/cli/values.h"
#include "harness/model/errors.h"

namespace oomfuzz::cli {
namespace {

using model::InputError;
using Words = std::vector<std::string>;
using Text = const std::string&;

constexpr const char* usage = R"(Usage:
  oomfuzz [OPTIONS] SCRIPT [ARGS...]      all that follows SCRIPT is the script's
  oomfuzz [OPTIONS] -m MODULE [ARGS...]
  oomfuzz [OPTIONS] --scenario NAME|all [-- ARGS...]
  oomfuzz exec [DEVICE OPTIONS] SCRIPT... run once, with no faults
  oomfuzz report RUN.json                 show a saved report again
  oomfuzz list                            the scenarios, tools and devices
)";

constexpr const char* examples = R"(Examples:
  oomfuzz --scenario backward_hook                     see TraceML blame the wrong place
  oomfuzz --scenario all --tool all                    score every tool in every phase
  oomfuzz train.py                                     judge the script's own OOM handlers
  oomfuzz --dry-run train.py --epochs 1                list the points; fail nothing
  oomfuzz --tool traceml --phase backward train.py     judge a tool's answers in backward
  oomfuzz --tool my_tool.py --module 'layer1.*' --all --json run.json train.py
  oomfuzz --fault pressure --error all train.py        try a handler on every wording
  oomfuzz --fault none --capacity 8GiB train.py        see where a smaller card runs out
  oomfuzz exec --device vgpu --gpus 2 train.py         run a CUDA script with no GPU

Exit status: 0 passed; 1 a new error, or a known one has gone; 2 bad usage, or the program fails
by itself; 3 nothing was tested, or oomfuzz itself failed.)";

class Formatter : public CLI::Formatter {
 public:
  Formatter() { column_width(32); }
  std::string make_usage(const CLI::App*, std::string) const override { return usage; }
  std::string make_option_opts(const CLI::Option* option) const override {
    return option->get_type_name().empty() ? "" : " " + option->get_type_name();
  }
};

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
  judging.path("--baseline", "FILE", "known findings, which do not fail the run", line.baseline);
  judging.path("--write-baseline", "FILE", "accept this run's findings as known",
               line.write_baseline);

  Flags running(app, "Running and output");
  running.once("--jobs", "N", "trials at a time (default: what cores and memory allow; on cuda, 1)",
               [&](Text flag, Text value) { request.jobs = parse_integer(flag, value, 1, 256); });
  running.once("--timeout", "SECONDS", "for a run (default: 10 times the census, at least 30)",
               [&](Text flag, Text value) { request.timeout = parse_seconds(flag, value); });
  running.once("--isolation", "fork|process", "process starts each trial anew; it is far slower",
               [&](Text flag, Text value) {
                 request.isolation = parse_name<sweep::Isolation>(flag, value);
               });
  running.path("--directory", "FOLDER", "run the program there", request.program.directory);
  running.path("--json", "FILE", "write the whole report", line.json);
}

// Moves the program's words out of `words`. Nothing in them may be taken for a flag of ours.
Words split_off_program(const CLI::App& app, Words& words) {
  Words ours;
  auto word = words.begin();
  for (; word != words.end() && word->starts_with('-') && *word != "-m" && *word != "--"; ++word) {
    const std::size_t equals = word->find('=');
    const std::string name = word->substr(0, equals);
    const CLI::Option* option = app.get_option_no_throw(name);
    if (option == nullptr) throw InputError("there is no option " + name + "; see oomfuzz --help");
    if (option->get_items_expected_max() == 0) {
      ours.push_back(*word);
    } else if (equals != std::string::npos) {
      ours.insert(ours.end(), {name, word->substr(equals + 1)});
    } else if (++word != words.end()) {
      ours.insert(ours.end(), {name, *word});
    } else {
      throw InputError(name + " needs a value: " + option->get_type_name());
    }
  }
  Words program(word != words.end() && *word == "--" ? word + 1 : word, words.end());
  if (app.get_option_no_throw("--scenario") != nullptr && word != words.end() && *word != "--" &&
      std::count(ours.begin(), ours.end(), "--scenario") > 0) {
    throw InputError("give a script or --scenario, not both; a scenario's arguments follow --");
  }
  words = std::move(ours);
  return program;
}

void check(const CommandLine& line) {
  const sweep::Request& request = line.request;
  const Words& words = request.program.words;
  if (words.empty() && !request.program.scenario) {
    throw InputError(std::string("name a script to run.\n") + usage + "For more: oomfuzz --help");
  }
  if (words == Words{"-m"}) throw InputError("-m needs the name of a module");
  if (!request.selection.occurrences.empty() && request.selection.sites.empty()) {
    throw InputError("--occurrence counts within a site, so it needs --site");
  }
  if (request.device.gpus && request.device.device == model::Device::cpu &&
      !request.program.scenario) {
    throw InputError("--gpus does not go with --device cpu");
  }
  if (request.dry_run && line.write_baseline) {
    throw InputError("--write-baseline needs trials, and --dry-run runs none");
  }
}

}  // namespace

CommandLine parse_command_line(Words words) {
  CommandLine line{.words = words};
  if (!words.empty() && words[0] == "list") {
    if (words.size() > 1) throw InputError("list takes no arguments");
    return {.command = Command::list};
  }
  if (!words.empty() && words[0] == "report") {
    if (words.size() != 2 || words[1].starts_with('-')) {
      throw InputError("report takes one file, which --json wrote: oomfuzz report RUN.json");
    }
    return {.command = Command::report, .report = words[1]};
  }
  CLI::App app(
      "oomfuzz makes PyTorch run out of memory at a chosen allocation, and checks what a "
      "tool says of it and whether the program recovers.\n");
  app.formatter(std::make_shared<Formatter>());
  app.footer(examples);
  app.set_version_flag("--version", "oomfuzz " OOMFUZZ_VERSION);
  if (!words.empty() && words[0] == "exec") {
    line.command = Command::exec;
    words.erase(words.begin());
    add_device_flags(app, line.request.device);
  } else {
    add_sweep_flags(app, line);
  }

  line.request.program.words = split_off_program(app, words);
  try {
    std::reverse(words.begin(), words.end());
    app.parse(words);
  } catch (const CLI::CallForHelp&) {
    return {.command = Command::print, .text = app.help()};
  } catch (const CLI::CallForVersion& version) {
    return {.command = Command::print, .text = version.what() + std::string("\n")};
  } catch (const CLI::ParseError& error) {
    throw InputError(error.what());
  }
  check(line);
  return line;
}

}  // namespace oomfuzz::cli
