#include "oracles/recovery/printed.h"

#include <algorithm>
#include <cmath>

#include "oracles/recovery/mismatch.h"

namespace oomfuzz::oracles {
namespace {

using model::Form;
using Numbers = std::vector<float>;

struct Line {
  Numbers words;  // a hash of all but its fractions
  Numbers fractions;

  // The words beside a result may well tell of the recovery.
  [[nodiscard]] bool says(const Line& other) const {
    constexpr double rounding = 2e-3;
    if (fractions.empty()) return other.fractions.empty() && words == other.words;
    return std::equal(fractions.begin(), fractions.end(), other.fractions.begin(),
                      other.fractions.end(),
                      [](double a, double b) { return std::abs(a - b) <= rounding * std::abs(a); });
  }
};

struct Output {
  std::vector<Line> lines;
  std::size_t before_fault = 0;

  [[nodiscard]] bool has(const Line& line) const {
    return std::ranges::any_of(lines, [&](const Line& each) { return line.says(each); });
  }
};

Numbers row_of(const model::Value& leaf, std::int64_t index) {
  const auto first = leaf.numbers.begin() + index * leaf.width;
  Numbers row(first, first + leaf.width);
  while (!row.empty() && row.back() == 0) row.pop_back();
  return row;
}

Output output_of(const model::Aftermath& seen) {
  const auto found = std::find_if(seen.results.begin(), seen.results.end(), is_printed);
  if (found == seen.results.end()) return {};
  const model::Value* words = counterpart({"['words'][]", Form::text}, *found);
  const model::Value* fractions = counterpart({"['numbers'][]", Form::number}, *found);
  const model::Value* before = counterpart({"['before']", Form::number}, *found);
  if (words == nullptr || fractions == nullptr || before == nullptr || !fractions->verbatim ||
      words->rows() != fractions->rows() || before->numbers.empty()) {
    return {};
  }
  Output output{.before_fault =
                    static_cast<std::size_t>(std::clamp(before->numbers[0], 0.F, 1e9F))};
  for (std::int64_t index = 0; index < words->rows(); ++index) {
    output.lines.push_back({row_of(*words, index), row_of(*fractions, index)});
  }
  return output;
}

}  // namespace

std::optional<bool> prints_the_same(Inquiry& inquiry, const Guarded& guarded) {
  const Output own = output_of(guarded.subject.trial.aftermath);
  const Output usual = output_of(guarded.survey.aftermath);
  if (own.lines.empty() || usual.lines.size() <= own.before_fault) return false;
  const model::Handler handler = guarded.subject.handler.statement();
  const bool has_models = !guarded.survey.aftermath.feeds.empty();
  const model::Control* again = inquiry.control({.survey = handler, .repeat = true});
  const model::Control* nudged =
      has_models ? inquiry.control({.survey = handler, .nudged = true}) : again;
  if (again == nullptr || nudged == nullptr) return std::nullopt;
  const Output repeated = output_of(again->aftermath);
  const Output scrambled = output_of(nudged->aftermath);
  const bool is_blind = !has_models || nudged->failed;
  bool has_result = false;
  std::size_t next = own.before_fault;  // results that have changed places are not the same
  for (std::size_t index = own.before_fault; index < usual.lines.size(); ++index) {
    const Line& line = usual.lines[index];
    if (!repeated.has(line) || (is_blind ? line.fractions.empty() : scrambled.has(line))) continue;
    while (next < own.lines.size() && !line.says(own.lines[next])) ++next;
    if (next++ >= own.lines.size()) return false;
    has_result = true;
  }
  return has_result;
}

}  // namespace oomfuzz::oracles
