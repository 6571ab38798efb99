// The report as one page that needs no network. reports/page/ draws it from the data made here.
#pragma once

#include <ostream>
#include <vector>

#include "harness/model/run.h"

namespace oomfuzz::reports {

void write_html(std::ostream& file, const std::vector<model::Run>& runs);

}  // namespace oomfuzz::reports
