// Keeps a handler around a large model from taking hours.
#pragma once

#include "model/run.h"

namespace oomfuzz::harness {

// Cuts a thinned plan down to `--per-handler` points inside each handler. They are shared equally
// among the handler's kinds of work, and each kind keeps its first and its last even beyond the
// limit. Returns what the user must be told, if any point was left out.
std::optional<std::string> limit_handlers(model::Run& run);

}  // namespace oomfuzz::harness
