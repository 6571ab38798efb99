// The report that a person reads.
#pragma once

#include <string>
#include <string_view>

#include "harness/model/run.h"

namespace oomfuzz::reports {

// `command` is how this shell starts oomfuzz, so that replay commands can be pasted.
std::string render(const model::Run& run, std::string_view command = "oomfuzz");

}  // namespace oomfuzz::reports
