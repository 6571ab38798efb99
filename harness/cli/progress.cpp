#include "harness/cli/progress.h"

#include "oracles/oracles.h"
#include "reports/text.h"

namespace oomfuzz::harness {

void Progress::on_progress(std::string_view stage, std::size_t done, std::size_t all) {
  bar_.show(stage, done, all);
}

void Progress::on_wave(const model::Run& run) {
  for (const model::Finding& finding : oracles::judge(run).findings) {
    if (finding.severity != model::Severity::error || finding.known ||
        !told_.insert(finding.key).second) {
      continue;
    }
    bar_.say(reports::printable("oomfuzz: found so far, " + name_of(finding.key.kind) + ": " +
                                finding.message));
  }
}

}  // namespace oomfuzz::harness
