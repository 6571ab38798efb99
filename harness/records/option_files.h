// The files that steer a sweep: baselines and scenarios' options. docs/reports.md has the formats.
#pragma once

#include <filesystem>

#include "harness/model/finding.h"
#include "harness/model/scenario.h"

namespace oomfuzz::records {

model::Baseline read_baseline(const std::filesystem::path& path);

// Sorted, one point a line, so that a change reads well as a diff.
void write_baseline(const std::filesystem::path& path, model::Baseline baseline);

model::Scenario read_scenario(const std::filesystem::path& path);

}  // namespace oomfuzz::records
