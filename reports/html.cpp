#include "reports/html.h"

#include <map>
#include <nlohmann/json.hpp>

#include "model/wording.h"
#include "reports/board.h"
#include "reports/example.h"
#include "reports/findings.h"
#include "reports/handlers.h"
#include "reports/last_line.h"
#include "reports/scores.h"
#include "reports/terminal.h"
#include "reports/text.h"

namespace oomfuzz::reports {
namespace {

using Json = nlohmann::json;
using Text = std::optional<std::string>;

constexpr std::string_view page =
#include "page.inc"
    ;

Json text(const Text& value) { return value ? Json(printable(*value)) : Json(); }

template <typename Enum>
Text name_if(const std::optional<Enum>& value) {
  return value ? Text(model::name_of(*value)) : std::nullopt;
}

// Rows refer to what they share by its place in a list.
class Shared {
 public:
  Json place_of(const std::string& key, const auto& make) {
    const auto [entry, is_new] = places_.try_emplace(key, places_.size());
    if (is_new) list.push_back(make());
    return entry->second;
  }

  Json list = Json::array();

 private:
  std::map<std::string, std::size_t> places_;
};

Text detail_of(const model::Trial& trial) {
  std::string detail = trial.attribution ? trial.attribution->failure.value_or("") : "";
  const auto add = [&](const std::string& line) { detail += (detail.empty() ? "" : "\n") + line; };
  if (trial.signal || trial.outcome == model::Outcome::other_error) add(model::how_it_ended(trial));
  if (trial.handler) add("handled at " + trial.handler->clause);
  if (trial.culprit) add("the memory was taken by " + in_words(*trial.culprit));
  if (trial.surfaced) add("surfaced in " + in_words(*trial.surfaced));
  for (const model::RankEnd& rank : trial.ranks) {
    if (trial.outcome == model::Outcome::hung) add(in_words(rank));
  }
  return detail.empty() ? Text() : detail;
}

Json data_of(const model::Run& run) {
  Shared places;
  Shared texts;
  const auto place = [&](const std::string& site, const model::Truth& truth) {
    return places.place_of(site + truth.source.value_or(""), [&] {
      return Json{{"site", text(site)},           {"phase", name_of(truth.phase)},
                  {"module", text(truth.module)}, {"activity", name_of(truth.activity)},
                  {"op", text(truth.op)},         {"node", text(truth.node)},
                  {"source", text(truth.source)}, {"thread", name_of(truth.thread)}};
    });
  };
  const auto shared = [&](const Text& value) {
    return value ? texts.place_of(*value, [&] { return text(value); }) : Json();
  };

  Json data{{"title", text(title_of(run))},
            {"verdict", name_of(run.judgement.verdict)},
            {"problem", text(run.judgement.problem)}};
  for (const char* list : {"summary", "notes", "gone", "points", "trials", "findings"}) {
    data[list] = Json::array();
  }
  for (const Row& row : run.evidence.torch.empty() ? std::vector<Row>() : summary(run)) {
    data["summary"].push_back(Json::array({row.at(0), text(row.at(1))}));
  }
  for (const Row& row : handler_rows(run)) {
    Json& cells = data["handlers"].emplace_back();
    for (const std::string& cell : row) cells.push_back(text(cell));
  }
  for (const std::string& note : run.judgement.notes) data["notes"].push_back(text(note));
  for (const model::KnownFinding& known : run.judgement.gone)
    data["gone"].push_back(text(gone_text(known)));
  const auto live = model::live_bytes(run.evidence.points, 1, std::ssize(run.evidence.points));
  for (const model::Point& point : run.evidence.points) {
    data["points"].push_back({place(point.target.site, point.truth), point.bytes,
                              live.at(point.nth - 1), point.truth.step, point.truth.micro_batch});
  }
  for (const model::Trial& trial : run.evidence.trials) {
    const model::Truth truth = trial.truth.value_or(model::Truth{});
    const auto& said = trial.attribution;
    data["trials"].push_back(
        {trial.key.nth ? Json(*trial.key.nth) : Json(),
         trial.target && trial.truth ? place(trial.target->site, truth) : Json(), truth.step,
         truth.micro_batch, shared(trial.fired ? name_if(trial.outcome) : Text()),
         shared(trial.key.tool), shared(said ? name_of(run.grade_of(trial)) : Text()),
         shared(said ? in_words(said->answer) : Text()), shared(detail_of(trial)),
         shared(name_of(trial.key.error_shape)), trial.round, shared(name_of(trial.role())),
         shared(name_of(trial.key.fault))});
  }
  for (const model::Finding& finding : run.judgement.findings) {
    const model::FindingKey& key = finding.key;
    Json where = Json::array();
    for (const std::string& line : where_it_happened(run, finding)) where.push_back(text(line));
    data["findings"].push_back({{"title", text(title_of(key))},
                                {"kind", name_of(key.kind)},
                                {"severity", name_of(finding.severity)},
                                {"known", finding.known},
                                {"tool", text(key.tool)},
                                {"phase", text(name_if(key.phase))},
                                {"what", what_happened(key)},
                                {"where", where},
                                {"message", text(finding.message)},
                                {"replay", text(finding.replay)},
                                {"trials", finding.trials}});
  }
  data["places"] = std::move(places.list);
  data["texts"] = std::move(texts.list);
  return data;
}

Json board_of(const std::vector<model::Run>& runs) {
  const Scores scores = scores_of(runs);
  Json board{{"phases", Json::array()}, {"tools", Json::array()}};
  board["culprits"] = Json::array();
  for (Row row : culprit_rows(scores)) {
    row[0] = printable(row[0]);
    board["culprits"].push_back(row);
  }
  for (const model::Phase phase : phases_of(scores)) board["phases"].push_back(name_of(phase));
  for (const auto& [name, score] : scores) {
    Json counts = Json::object();
    for (const auto& [phase, grades] : score.counts) {
      for (const auto& [grade, count] : grades) counts[name_of(phase)][name_of(grade)] = count;
    }
    board["tools"].push_back({{"name", text(name)},
                              {"version", text(score.tool.version)},
                              {"not_run", text(score.not_run())},
                              {"fields", score.fields},
                              {"micro_batches", score.micro_batches()},
                              {"counts", counts}});
  }
  return board;
}

}  // namespace

void write_html(std::ostream& file, const model::Report& report) {
  Json data{{"verdict", {{"name", name_of(report.verdict)}, {"line", last_line(report)}}},
            {"board", board_of(report.runs)}};
  for (const model::Run& run : report.runs) data["runs"].push_back(data_of(run));

  constexpr std::string_view marker = "/*DATA*/";
  const std::size_t place = page.rfind(marker);
  file << page.substr(0, place);
  // Nothing but a `<` can end the script element that holds it.
  for (const char byte : data.dump()) byte == '<' ? file << "\\u003c" : file << byte;
  file << page.substr(place + marker.size());
}

}  // namespace oomfuzz::reports
