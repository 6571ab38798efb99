// The JSON report. docs/reports.md has the format.
#pragma once

#include <filesystem>
#include <vector>

#include "harness/model/run.h"

namespace oomfuzz::records {

// `runs` is not empty. A shard's report, or an incomplete one, also holds the evidence.
void write_report(const std::filesystem::path& path, const std::vector<model::Run>& runs);

std::vector<model::Run> read_report(const std::filesystem::path& path);

}  // namespace oomfuzz::records
