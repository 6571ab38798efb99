// A trial whose recovery is judged.
#pragma once

#include <optional>
#include <string>

#include "oracles/inquiry.h"

namespace oomfuzz::oracles {

struct Subject {
  const model::Trial& trial;
  const model::Handler& handler;
  const model::Truth& truth;
  std::int64_t nth = 0;

  // "After the handler at train.py:22 caught an OOM in backward, module 0 (train.py:20), "
  [[nodiscard]] std::string opening() const;
  [[nodiscard]] model::FindingKey key(model::Kind kind, std::string cause) const;
};

std::optional<Subject> as_subject(const model::Trial* trial);

// The handler that dealt with the fault, or else one that names an OOM and handed it on, or wrote a
// file before it did. Null if there is none.
const model::Handler* handler_of(const model::Trial& trial);

// The innermost entry of the handler that holds the point. Null if it is not known, or not yet.
const model::Entry* entry_of(Inquiry& inquiry, const model::Handler& handler, std::int64_t nth);

}  // namespace oomfuzz::oracles
