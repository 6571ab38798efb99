// To add an option, give it a member of `Spec` and a row here, and run `make options`. The rows
// that are `in_format_1` must keep their order.
#include "model/options/table.h"

#include "model/options/syntax.h"
#include "model/ranks.h"

namespace oomfuzz::model {
namespace {

using namespace syntax;

constexpr int most_steps = 1'000'000'000;

Syntax<std::optional<Device>> device() {
  return {"NAME", R"(Device | Literal["auto"])",
          [](Text flag, Text typed) {
            parse_choice(flag, typed, {"auto", "cuda", "vgpu", "cpu"});
            return named<Device>(typed);
          },
          [](const std::optional<Device>& own) { return own ? name_of(*own) : "auto"; }};
}

Syntax<Card> card() {
  return {"PROFILE", "str",
          [](Text flag, Text typed) {
            if (typed.empty()) throw InputError(flag + ": the name is empty; see oomfuzz list");
            return Card{typed};
          },
          [](const Card& own) { return own.name; }};
}

Syntax<std::int64_t> capacity() {
  return {"SIZE", "Size",
          [](Text flag, Text typed) {
            const std::int64_t bytes = parse_size(flag, typed);
            if (bytes >= 1 << 20 && bytes <= std::int64_t{1} << 41) return bytes;
            throw InputError(flag + " '" + typed + "': expected 1MiB to 2TiB, with its unit");
          },
          size_text};
}

Syntax<Neighbour> neighbour() {
  return {
      "SIZE[@STEP]", "Size",
      [](Text flag, Text typed) {
        const std::size_t at = typed.find('@');
        const std::string step = at == std::string::npos ? "0" : typed.substr(at + 1);
        return Neighbour{parse_size(flag, typed.substr(0, at)),
                         static_cast<int>(parse_integer(flag, step, 0, most_steps))};
      },
      [](const Neighbour& own) { return fmt::format("{}@{}", size_text(own.bytes), own.step); }};
}

Syntax<int> ranks() {
  return {"N|gpu", R"(int | Literal["gpu"])",
          [](Text flag, Text typed) {
            return typed == "gpu" ? rank_for_each_gpu
                                  : static_cast<int>(parse_integer(flag, typed, 1, most_ranks));
          },
          [](int own) { return own == rank_for_each_gpu ? "gpu" : std::to_string(own); }};
}

Syntax<StepLimit> step_limit() {
  return {"N|all", R"(int | Literal["all"])",
          [](Text flag, Text typed) {
            return typed == "all" ? StepLimit{std::nullopt, true}
                                  : StepLimit{parse_integer(flag, typed, 1, most_steps), true};
          },
          [](const StepLimit& own) { return own.count ? std::to_string(*own.count) : "all"; }};
}

Syntax<std::vector<ErrorShape>> shapes() {
  return {"SHAPE|all", R"(ErrorShape | Literal["all"])",
          [](Text flag, Text typed) {
            std::vector<std::string> choices = choices_of<ErrorShape>();
            choices.emplace_back("all");
            parse_choice(flag, typed, choices);
            std::vector<ErrorShape> chosen;
            for (Text each : choices) {
              const auto shape = named<ErrorShape>(each);
              if (shape && (typed == each || typed == "all")) chosen.push_back(*shape);
            }
            return chosen;
          },
          [](const std::vector<ErrorShape>& own) {
            std::string list;
            for (const ErrorShape shape : own) list += (list.empty() ? "" : ",") + name_of(shape);
            return list;
          },
          true};
}

Syntax<double> seconds() {
  return {"SECONDS", "float", parse_seconds, [](double own) { return fmt::to_string(own); }};
}

Syntax<Shard> shard() {
  return {"I/N", "str | tuple[int, int]", parse_shard,
          [](const Shard& own) { return fmt::format("{}/{}", own.index, own.count); }};
}

Syntax<Search> search() {
  return {
      "NAME=LOW..HIGH", "str",
      [](Text flag, Text typed) {
        const std::size_t equals = typed.find('=');
        const std::size_t dots = typed.find("..", equals);
        if (equals == 0 || dots == std::string::npos) {
          throw InputError(flag + " '" + typed + "': expected NAME=LOW..HIGH, as in batch=1..512");
        }
        constexpr std::int64_t most = std::int64_t{1} << 40;
        const auto low = parse_integer(flag, typed.substr(equals + 1, dots - equals - 1), 0, most);
        return Search{typed.substr(0, equals),
                      {low, parse_integer(flag, typed.substr(dots + 2), low, most)}};
      },
      [](const Search& own) {
        return fmt::format("{}={}..{}", own.name, own.values.first, own.values.last);
      }};
}

#define AT(member) ([](auto& spec) -> auto& { return spec.member; })

// `auto` is `once`, and the faults that are added to it.
Option or_auto(Option option) {
  option.python_type += R"( | Literal["auto"])";
  option.read = [read = option.read](Spec& spec, Text typed) {
    std::vector<std::string> choices = choices_of<Fault>();
    choices.emplace_back("auto");
    parse_choice("--fault", typed, choices);
    spec.fault_is_auto = typed == "auto";
    read(spec, typed == "auto" ? "once" : typed);
  };
  return option;
}

std::vector<Option> make_table() {
  constexpr unsigned of_card = in_format_1 | replayed | needs_gpu;
  constexpr unsigned selector = in_format_1 | for_function;
  constexpr unsigned anywhere = for_function | for_resume | for_merge | for_report;
  constexpr Group devices = Group::device;
  constexpr Group points = Group::points;
  constexpr Group judging = Group::judging;
  constexpr Group running = Group::running;
  // clang-format off
  return {
    row(Group::program, "--scenario", AT(program.scenario), text("NAME|all"), 0,
        "a built-in program with its known findings"),

    row(devices, "--device", AT(device.device), device(), replayed | for_function,
        "auto (the default), cuda, vgpu (a virtual GPU) or cpu"),
    row(devices, "--gpus", AT(device.gpus), number(1, 16), in_format_1 | replayed,
        "how many GPUs the program sees (on vgpu, 1 by default)"),
    row(devices, "--gpu", AT(device.card), card(), of_card,
        "the card for vgpu: sm_75 to sm_100, or a name such as A100"),
    row(devices, "--values", AT(device.values), name<Values>("Values"), in_format_1 | replayed,
        "what vgpu computes: all (the default), small (for big models) or none"),
    row(devices, "--allocator", AT(device.allocator), name<AllocatorMode>("Allocator"), of_card,
        "native, expandable_segments or cudaMallocAsync"),
    row(devices, "--capacity", AT(device.limits.capacity), capacity(), of_card,
        "the memory of each card; shrinks a real one too"),
    row(devices, "--reserve", AT(device.limits.reserve), size(), of_card,
        "memory of each card that the program cannot have"),
    row(devices, "--neighbour", AT(device.limits.neighbour), neighbour(), of_card,
        "another process takes this much, at that step"),
    row(devices, "--context", AT(device.limits.context), size(), identifies | replayed | needs_gpu,
        "what the CUDA context takes of each card on vgpu, if you know it"),

    row(points, "--process", AT(program.process), text("NAME"), identifies | replayed_last | for_fit,
        "of a command's Python processes, sweep only this one"),
    row(points, "--test", AT(program.test), text("ID"), identifies | replayed_last,
        "of a command that runs pytest, sweep only this test"),
    row(points, "--nth", AT(selection.nth), range(1), selector,
        "allocations by their number in the census, from 1"),
    row(points, "--site", AT(selection.sites), text("ID"), selector,
        "a site, as --dry-run lists them"),
    row(points, "--occurrence", AT(selection.occurrences), range(1), selector,
        "which allocations of that site, from 1"),
    row(points, "--phase", AT(selection.phases), name<Phase>("Phase"), selector, listed<Phase>()),
    row(points, "--activity", AT(selection.activities), name<Activity>("Activity"), selector,
        listed<Activity>()),
    row(points, "--thread", AT(selection.threads), name<Thread>("Thread"), selector,
        listed<Thread>()),
    row(points, "--module", AT(selection.modules), text("GLOB"), selector,
        "by the name in named_modules(); '' is the root"),
    row(points, "--op", AT(selection.ops), text("GLOB"), selector,
        "by the operator that was called, such as aten::linear"),
    row(points, "--step", AT(selection.steps), range(0), selector, "optimizer steps, from 0"),
    row(points, "--micro-batch", AT(selection.micro_batches), range(0), selector,
        "micro-batches of a step, from 0"),
    row(points, "--handler", AT(selection.handlers), text("GLOB"), identifies,
        "only inside a try or with whose file:line matches, such as train.py:31"),
    row(points, "--min-bytes", AT(selection.min_bytes), size(), selector,
        "only allocations of at least this size, such as 1MiB"),
    row(points, "--all", AT(selection.all), on(), selector, "try every selected allocation"),
    row(points, "--sample", AT(selection.sample), number(1), selector,
        "try N of them, chosen at random"),
    row(points, "--seed", AT(selection.seed), number(0), selector,
        "for --sample and --per-phase (default 0)"),
    row(points, "--per-phase", AT(selection.per_phase), number(1, most_steps), selector,
        "of the default points, try at most N in each phase"),
    row(points, "--per-handler", AT(selection.per_handler), number(1, most_steps), identifies,
        "of the default points, try about N at most in each handler (default 64)"),
    row(points, "--steps", AT(steps), step_limit(), selector | replayed | for_fit,
        "take points from the first N optimizer steps (default: 3, and where a handler comes later)"),
    row(points, "--dry-run", AT(dry_run), on(), selector,
        "take the census and list the points; fail nothing"),

    or_auto(row(judging, "--fault", AT(fault), name<Fault>("Fault"), in_format_1 | for_function,
        "auto (the default), once, persistent, pressure, repeated, late, deferred, driver, hog, none")),
    row(judging, "--hog", AT(hog), name<Hog>("Hog"), identifies | replayed,
        "what --fault hog plants: " + listed<Hog>()),
    row(judging, "--error", AT(errors), shapes(), in_format_1 | for_function, listed<ErrorShape>()),
    row(judging, "--tool", AT(tool_names), text("NAME|FILE.py", "PathLike"), 0,
        "an attribution tool to judge, all, or none; repeats"),
    row(judging, "--check", AT(check), path("FILE.py"), replayed_last,
        "your own invariant, check(state), to hold after a recovery"),
    row(judging, "--strict", AT(strict), on(), in_format_1 | replayed_last,
        "a redrawn dropout mask or a batch that batch norm saw twice is an error"),
    row(judging, "--require-judged", AT(require_judged), on(), anywhere,
        "exit with 3 if no handler was met, or one was not judged or not reached"),
    row(judging, "--baseline", AT(baseline), path("FILE"), for_merge | for_function,
        "known findings, which do not fail the run"),
    row(judging, "--write-baseline", AT(write_baseline), path("FILE"), for_merge | for_function,
        "accept this run's findings as known"),

    row(running, "--jobs", AT(jobs), number(1, 256), for_function | for_resume,
        "trials at a time (default: what cores and memory allow; on cuda, 1)"),
    row(running, "--timeout", AT(timeout), seconds(), replayed_last | for_function | for_resume | for_fit,
        "for a trial (default: 10 times the census, at least 30)"),
    row(running, "--budget", AT(budget), seconds(), for_function | for_resume,
        "end the sweep after this long, with what it has covered"),
    row(running, "--isolation", AT(isolation),
        name<Isolation>(R"(Literal["fork", "start", "process"])"), replayed_last,
        "fork at the allocation (the default), at the start, or use a new process"),
    row(running, "--compile", AT(chosen_compile), name<Compile>(R"(Literal["keep", "eager"])"),
        identifies | replayed | for_fit, "torch.compile: keep (the default, but not with --nth or --site) or eager"),
    row(running, "--directory", AT(program.directory), path("FOLDER"), replayed_last | for_fit,
        "run the program there"),
    row(running, "--sandbox", AT(sandbox), name<Sandbox>(R"(Literal["auto", "overlay", "copy"])"),
        replayed_last | for_function | for_resume | for_fit, "how writes are kept private: auto (the default), overlay or copy"),
    row(running, "--writable", AT(writable), path("FOLDER"), replayed_last | for_function | for_fit,
        "let the program really write there; / for everywhere"),
    row(running, "--nproc-per-node", AT(ranks), ranks(), in_format_1 | replayed | for_fit,
        "run a torchrun script as N ranks, or one for each GPU"),
    row(running, "--rank", AT(rank), number(0, most_ranks - 1), in_format_1 | replayed,
        "the rank to fail (default: the first and the last in turn)"),
    row(running, "--shard", AT(shard), shard(), 0,
        "only the I-th of N shares of the points, from 1; see merge"),
    row(running, "--resume", AT(resume), path("FILE"), for_resume,
        "go on with the sweep that wrote this JSON report"),

    row(Group::output, "--json", AT(outputs.json), path("FILE"), anywhere | for_fit,
        "the whole report, kept up to date as trials finish"),
    row(Group::output, "--junit", AT(outputs.junit), path("FILE"), anywhere, "for CI readers"),
    row(Group::output, "--html", AT(outputs.html), path("FILE"), anywhere | for_fit,
        "one page that needs no network"),

    row(Group::fit, "--largest", AT(largest), search(), 0,
        "find the largest value that fits, for {NAME} in the program's arguments"),
    row(Group::fit, "--world-size", AT(world_size), number(1, 1 << 20), 0,
        "let the program stand for rank 0 of a job with this many ranks"),
  };
  // clang-format on
}

}  // namespace

const std::vector<Option>& options() {
  static const std::vector<Option> table = make_table();
  return table;
}

}  // namespace oomfuzz::model
