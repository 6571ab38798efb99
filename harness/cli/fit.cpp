#include "harness/cli/fit.h"

#include <fmt/format.h>

#include <iostream>

#include "harness/cli/programs.h"
#include "harness/cli/progress.h"
#include "harness/cli/specs.h"
#include "harness/environment/devices.h"
#include "harness/environment/python.h"
#include "harness/run/discovery.h"
#include "harness/run/interrupt.h"
#include "harness/run/target.h"
#include "harness/run/weighing.h"
#include "harness/sandbox/containment.h"
#include "model/formats/files.h"
#include "model/formats/fit_file.h"
#include "model/formats/option_files.h"
#include "oracles/fit.h"
#include "reports/fit.h"
#include "reports/text.h"

namespace oomfuzz::harness {
namespace {

using model::Fit;
using model::Fits;
using model::InputError;
using model::Spec;

// The first makes the optimizer's state, and three more show whether memory still grows.
constexpr int default_steps = 4;

Spec without_limits(Spec spec) {
  constexpr std::int64_t no_limit = std::int64_t{1} << 41;
  spec.device.limits = {.capacity = no_limit};
  return spec;
}

// Something may need memory that was not seen, so no card gets a yes.
void doubt(Fit& fit, std::string why) {
  const auto lower = [](model::CardFit& card) {
    if (card.fits == Fits::yes) card.fits = Fits::unsure;
  };
  lower(fit.card);
  std::ranges::for_each(fit.other_cards, lower);
  fit.notes.push_back(std::move(why));
}

bool is_idle(const Fit& fit) { return fit.steps == 0 && fit.calls == 0; }

class Fitter {
 public:
  Fitter(const CommandLine& line, const Installation& installation)
      : installation_(installation),
        cards_(formats::read_gpu_profiles(installation.gpu_profiles())),
        spec_(common_spec(line, installation)) {
    if (spec_.device.device.value_or(model::Device::vgpu) != model::Device::vgpu)
      throw InputError(
          "fit runs on vgpu only. Name the card with --gpu, or its size with --capacity.");
    spec_.device.device = model::Device::vgpu;
    if (!spec_.device.values) spec_.device.values = model::Values::small;
    if (!spec_.steps.chosen) spec_.steps.count = default_steps;
    if (spec_.ranks > 0 && !spec_.world_size) spec_.world_size = spec_.ranks;
    spec_.ranks = 0;
    spec_.fault = model::Fault::none;
    if (const auto why_not = use_active_environment(installation))
      std::cerr << "oomfuzz: " << reports::printable(*why_not) << '\n';
    choose_device(spec_.device, has_cuda(installation), 0);
    identify(spec_.program, installation);
    if (const auto gap = what_is_unguarded(containment_for(spec_)))
      std::cerr << "oomfuzz: " << *gap << '\n';
  }

  Fit run() { return spec_.largest ? search(*spec_.largest) : of_program(spec_, true); }

 private:
  // More of the value is taken to need more memory.
  Fit search(const model::Search& wanted) {
    std::optional<Fit> best;
    for (auto [low, high] = wanted.values; low <= high;) {
      const std::int64_t middle = low + (high - low + 1) / 2;
      const bool is_last_hope = middle == wanted.values.first;
      Fit fit = of_program(with_value(wanted.name, middle), is_last_hope);
      // A loader that drops its last batch may have none left.
      if (is_idle(fit) && !is_last_hope &&
          !is_idle(of_program(with_value(wanted.name, wanted.values.first), false))) {
        doubt(fit, "With this value the program calls no model.");
      }
      const Fits fits = fit.card.fits;
      std::cerr << reports::printable(
          fmt::format("oomfuzz: {}={}: {}\n", wanted.name, middle, name_of(fits)));
      if (fits == Fits::yes) fit.largest = middle;
      if (fits == Fits::yes || is_last_hope) best = std::move(fit);
      fits == Fits::yes ? low = middle + 1 : high = middle - 1;
    }
    Fit fit = best.value_or(Fit{});
    fit.searched = wanted.name;
    if (fit.largest == wanted.values.last)
      fit.notes.emplace_back("That is the end of the range, so a larger value may fit too.");
    return fit;
  }

  [[nodiscard]] Spec with_value(const std::string& name, std::int64_t value) const {
    const std::string blank = '{' + name + '}';
    Spec spec = spec_;
    for (std::string& word : spec.program.words) {
      for (std::size_t at = 0; (at = word.find(blank, at)) != std::string::npos;)
        word.replace(at, blank.size(), std::to_string(value));
    }
    if (spec.program == spec_.program)
      throw InputError(
          fmt::format("--largest: none of the program's arguments has {} in it", blank));
    return spec;
  }

  // A script may start the processes that do the work.
  Fit of_program(Spec spec, bool wants_whole_need) {
    if (!spec.program.is_command) {
      try {
        if (auto fit = of_process(spec, wants_whole_need)) return std::move(*fit);
      } catch (const MayBeLauncher&) {  // NOLINT(bugprone-empty-catch): that is looked into below
      }
      if (!is_notebook(spec.program.words[0])) spell_as_command(spec.program, installation_);
    }
    std::vector<Fit> fits;
    std::vector<std::string> gaps;
    for (Spec& part : spec.program.is_command
                          ? discover(without_limits(spec), installation_, progress_, &gaps)
                          : std::vector<Spec>()) {
      if (part.unavailable) continue;
      part.device.limits = spec.device.limits;
      if (part.ranks > 0 && !part.world_size) part.world_size = part.ranks;
      if (auto fit = of_process(part, wants_whole_need)) fits.push_back(std::move(*fit));
    }
    if (fits.empty())
      throw model::HarnessError(
          "the program allocates nothing on the GPU, so there is nothing to fit.");
    Fit fit = std::ranges::max(fits, {}, &Fit::peak_reserved);
    if (fits.size() > 1) {
      gaps.push_back(fmt::format(
          "{} processes use the GPU, and this is the largest. If they have cards of their own, or "
          "take turns, ask for each with --process.",
          fits.size()));
    }
    for (std::string& gap : gaps) doubt(fit, std::move(gap));
    return fit;
  }

  std::optional<Fit> of_process(Spec spec, bool wants_whole_need) {
    spec.title = python_target(spec)->title();
    Spec on_card = spec;
    on_card.device.limits.context = oracles::context_of(spec).low;
    const model::Usage usage = weigh(on_card, installation_, progress_);
    if (usage.points.empty()) return std::nullopt;
    std::optional<model::Usage> roomy;
    try {
      if (usage.was_short && wants_whole_need)
        roomy = weigh(without_limits(spec), installation_, progress_);
    } catch (const ProgramFails&) {  // NOLINT(bugprone-empty-catch): the first run still answers
    }
    // A program that takes whatever there is has no figures but those on the card.
    if (roomy && (roomy->points.empty() || (roomy->was_short && !usage.ran_out))) roomy.reset();
    Fit fit = oracles::estimate(spec, cards_, usage, roomy);
    if (fit.was_stopped && fit.steps > 0 && (roomy ? *roomy : usage).steps.size() < 3) {
      doubt(fit,
            "It takes three steps to see the optimizer's state beside the activations, and "
            "whether memory grows. Raise --steps.");
    }
    return fit;
  }

  const Installation& installation_;
  std::vector<model::GpuProfile> cards_;
  Spec spec_;
  Progress progress_;
};

}  // namespace

int run_fit(const CommandLine& line, const Installation& installation) {
  line.check_outputs();
  catch_interrupts();
  const Fit fit = Fitter(line, installation).run();
  const auto write = [&](const auto& path, auto render) {
    if (path) formats::write_file(*path, [&](std::ostream& file) { render(file, fit); });
  };
  write(line.spec.outputs.json, formats::write_fit);
  write(line.spec.outputs.html, reports::write_fit_page);
  std::cout << reports::render(fit) << std::flush;
  using model::ExitStatus;
  return static_cast<int>(fit.card.fits == Fits::no ? ExitStatus::findings : ExitStatus::passed);
}

}  // namespace oomfuzz::harness
