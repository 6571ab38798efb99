// What a tool must get right besides the place.
#pragma once

#include "oracles/inquiry.h"

namespace oomfuzz::oracles {

// `round_trip`: its saved record, loaded in another process, says what the tool said.
void judge_round_trips(Inquiry& inquiry);

// `observer_effect`: with no fault, the program allocates and computes as it does without the tool.
void judge_observer_effect(Inquiry& inquiry);

}  // namespace oomfuzz::oracles
