// The report that a person reads.
#pragma once

#include <string>
#include <string_view>

#include "harness/model/run.h"

namespace oomfuzz::reports {

// `command` is how this shell starts oomfuzz, so that replay commands can be pasted. What a
// scoreboard will say of the tools is left out.
std::string render(const model::Run& run, std::string_view command = "oomfuzz",
                   bool board_follows = false);

}  // namespace oomfuzz::reports
