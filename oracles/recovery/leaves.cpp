#include "oracles/recovery/leaves.h"

#include <fmt/format.h>

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <functional>

namespace oomfuzz::oracles {
namespace {

using model::Form;
using model::Result;
using model::Scope;

// A file may lie in a folder whose name is new in each run.
bool is_same_place(const Result& result, const Result& other) {
  const bool is_file = result.scope == Scope::file || result.scope == Scope::rescue;
  return result.scope == other.scope &&
         (is_file ? result.title == other.title : result.place == other.place);
}

const Result* best_of(const model::Aftermath& seen, const Result& like, const auto& suits) {
  const Result* found = nullptr;
  for (const Result& each : seen.results) {
    if (!is_same_place(each, like) || !suits(each)) continue;
    if (each.place == like.place) return &each;
    found = &each;
  }
  return found;
}

// By its turn, since scrambled outputs may lead to other allocations.
const Result* same_turn(const model::Control& other, const model::Control& survey,
                        const Result& usual) {
  if (usual.scope == Scope::file)
    return best_of(other.aftermath, usual, [](auto&) { return true; });
  auto earlier = std::count_if(survey.aftermath.results.data(), &usual,
                               [&](const Result& each) { return is_same_place(each, usual); });
  return best_of(other.aftermath, usual, [&](const Result&) { return earlier-- == 0; });
}

// A number in a file may have been rounded to a few decimals, and the other way in the other run.
double rounding_of(const model::Value& leaf) {
  const double most = tolerance_of(leaf, true);
  if (!leaf.verbatim) return most;
  double largest = 0;
  for (const double each : leaf.numbers) largest = std::max(largest, std::abs(each));
  constexpr int most_decimals = 6;
  for (int decimals = 0; decimals <= most_decimals && largest > 0; ++decimals) {
    const double unit = std::pow(10, -decimals);
    const auto is_multiple = [&](double each) {
      return std::abs(std::remainder(each, unit)) <= FLT_EPSILON * std::abs(each);
    };
    if (std::ranges::all_of(leaf.numbers, is_multiple)) return std::min(2 * unit / largest, most);
  }
  return 0;
}

}  // namespace

Mismatch Leaf::against(const Result& other, bool coarse) const {
  constexpr double margin = 8;
  const bool is_written = other.scope == Scope::file && usual.form == Form::number;
  return compare(counterpart(usual, other), usual,
                 std::max({tolerance_of(usual, coarse), is_written ? rounding_of(usual) : 0,
                           margin * spread}));
}

std::optional<std::vector<Leaf>> leaves_of(Inquiry& inquiry, const Guarded& guarded,
                                           const Result& usual) {
  std::vector<Leaf> leaves;
  const auto has_data = [](const model::Value& leaf) { return leaf.form != Form::other; };
  if (std::none_of(usual.leaves->begin(), usual.leaves->end(), has_data)) return leaves;
  const model::Handler handler = guarded.subject.handler.statement();
  const bool has_models = !guarded.feeds().empty();
  const model::Control* again = inquiry.control({.survey = handler, .repeat = true});
  const model::Control* nudged =
      has_models ? inquiry.control({.survey = handler, .nudged = true}) : again;
  if (again == nullptr || nudged == nullptr) return std::nullopt;
  const Result* repeated = same_turn(*again, guarded.survey, usual);
  const Result* scrambled = has_models ? same_turn(*nudged, guarded.survey, usual) : nullptr;
  // What leaves a part of a model comes before that model's output.
  const bool is_blind = scrambled == nullptr || scrambled->raised ||
                        feeds_in(guarded.survey.aftermath, usual).empty();
  const auto counts = input_counts(guarded, usual);
  for (const model::Value& value : *usual.leaves) {
    const model::Value* twin = repeated != nullptr ? counterpart(value, *repeated) : nullptr;
    Leaf& leaf = leaves.emplace_back(Leaf{value});
    const double spread = twin != nullptr ? distance(*twin, value) : 1;
    // Two times are seldom as near as two sums.
    constexpr double of_a_number = 1e-5;
    leaf.is_steady =
        spread <= (value.form == Form::tensor ? tolerance_of(value, false) : of_a_number);
    leaf.spread = leaf.is_steady ? spread : 0;
    leaf.is_result = value.form != Form::other &&
                     (is_blind ? value.form == Form::tensor || value.precision > 0 ||
                                     (!value.shape.empty() && counts.contains(value.rows()))
                               : static_cast<bool>(leaf.against(*scrambled, false)));
  }
  return leaves;
}

const Result* result_around(const model::Aftermath& clean, const Result& like, std::int64_t nth) {
  return best_of(clean, like,
                 [&](const Result& each) { return each.first <= nth && nth <= each.last; });
}

const Result* result_with_fault(const model::Trial& trial, const Result& like) {
  return best_of(trial.aftermath, like, std::mem_fn(&Result::has_fault));
}

std::set<std::int64_t> input_counts(const Guarded& guarded, const Result& usual) {
  std::set<std::int64_t> counts(usual.inputs.begin(), usual.inputs.end());
  const Feeds own = guarded.feeds();
  std::int64_t in_all = 0;
  std::int64_t in_longest = 0;  // a generator feeds its prompts whole, and then token by token
  std::int64_t in_firsts = 0;
  for (const model::Feed& feed : feeds_in(guarded.survey.aftermath, usual)) {
    if (own.empty() || feed.model != own[0].model) continue;
    in_all += std::ssize(feed.rows);
    if (feed.elements > std::ssize(feed.rows)) in_longest += std::ssize(feed.rows);
  }
  for (const model::Entry& entry : guarded.survey.entries) {
    const Feeds feeds = feeds_in(guarded.survey, entry);
    if (!feeds.empty() && entry.first >= usual.first && entry.first <= usual.last)
      in_firsts += std::ssize(feeds[0].rows);
  }
  counts.insert({in_all, in_longest, in_firsts});
  counts.erase(counts.begin(), counts.upper_bound(1));
  return counts;
}

std::string title_of(const Result& result, const model::Value& leaf) {
  std::string path = leaf.path;
  if (path.ends_with("[]")) path.resize(path.size() - 2);
  if (result.scope == Scope::file || result.scope == Scope::rescue) {
    const bool is_whole = path.empty() ||
                          counterpart({"['lines'][]", Form::line}, result) != nullptr ||
                          result.leaves->empty();
    return is_whole ? "the file " + result.title
                    : fmt::format("`{}` in the file {}", path, result.title);
  }
  if (path.empty()) return fmt::format("what {} returns", result.title);
  if (is_returned(leaf)) return fmt::format("`{}` of what {} returns", path, result.title);
  return fmt::format("`{}` after {}", path, result.title);
}

}  // namespace oomfuzz::oracles
