// The other failures that a trial is measured against.
#pragma once

#include "oracles/recovery/subject.h"

namespace oomfuzz::oracles {

struct Search {
  bool is_over = false;  // false while a trial is awaited
  const model::Trial* found = nullptr;
};

// The first trial at a point from `first` to `last` that the subject's handler catches and `suits`
// accepts.
Search first_caught(Inquiry& inquiry, const Subject& subject, std::int64_t first, std::int64_t last,
                    bool (*suits)(const model::Trial&));

// The first failure of the entry that recovers. That one is no reference for itself, and gets the
// next.
Search reference_of(Inquiry& inquiry, const Subject& subject, const model::Entry& entry);

// Null until it has been run.
const model::Trial* rewinding(Inquiry& inquiry, const model::Trial& trial,
                              const model::Rewind& rewind);

// Where an entry holds several batches, the points at which the subject's own begins. A handler may
// fairly keep what came before those.
std::set<std::int64_t> batch_starts(const model::Run& run, const Subject& subject,
                                    const model::Entry& entry);

}  // namespace oomfuzz::oracles
