// Which trials have their recovery judged. Looking for them asks for those that have not run.
#pragma once

#include <vector>

#include "oracles/recovery/subject.h"

namespace oomfuzz::oracles {

// For each planned trial that met a handler, the one with no tool. In a thinned plan, also the one
// at the last point of its site in the same entry, and some of that handler's later entries.
std::vector<Subject> handled_points(Inquiry& inquiry);

// Those in which the program went on, with `fault` if that is given.
std::vector<Subject> subjects_of(Inquiry& inquiry, std::optional<model::Fault> fault = {});

// Those, and a few of their points under each of the faults that a sweep adds by itself.
std::vector<Subject> with_added_faults(Inquiry& inquiry);

}  // namespace oomfuzz::oracles
