#include "oracles/recovery/subject.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "model/wording.h"

namespace oomfuzz::oracles {

std::string Subject::opening() const {
  if (model::ends_thread(handler)) {
    return fmt::format("After an OOM in {} ended the thread that runs the function at {}:{}, ",
                       model::in_words(truth), model::without_folder(handler.file), handler.line);
  }
  const model::Fault fault = trial.key.fault;
  return fmt::format("After the handler at {} caught an OOM in {}{}, {}",
                     model::without_folder(handler.clause), model::in_words(truth),
                     truth.source ? " (" + model::without_folder(*truth.source) + ")" : "",
                     fault == model::Fault::persistent ? "and memory stayed full, "
                     : fault == model::Fault::pressure ? "and memory stayed short, "
                     : fault == model::Fault::repeated ? "and a second one came, "
                     : fault == model::Fault::late     ? "and a second one came later, "
                                                       : "");
}

model::FindingKey Subject::key(model::Kind kind, std::string cause) const {
  return {.kind = kind, .cause = std::move(cause), .handler = handler.id};
}

std::optional<Subject> as_subject(const model::Trial* trial) {
  if (trial == nullptr || !trial->fired || !trial->handler || !trial->truth || !trial->key.nth) {
    return std::nullopt;
  }
  return Subject{*trial, *trial->handler, *trial->truth, *trial->key.nth};
}

const model::Handler* handler_of(const model::Trial& trial) {
  if (trial.handler) return &*trial.handler;
  const model::Aftermath& seen = trial.aftermath;
  if (seen.written) return &seen.written->handler;
  const auto met =
      std::find_if(seen.met.rbegin(), seen.met.rend(), std::mem_fn(&model::Handler::names_oom));
  return met != seen.met.rend() ? &*met : nullptr;
}

const model::Entry* entry_of(Inquiry& inquiry, const model::Handler& handler, std::int64_t nth) {
  // Whichever clause caught it, the entries are the statement's.
  const model::Control* survey = inquiry.control({.survey = handler.statement()});
  if (survey == nullptr) return nullptr;
  for (auto entry = survey->entries.rbegin(); entry != survey->entries.rend(); ++entry) {
    if (entry->first <= nth && nth <= entry->last) return &*entry;
  }
  return nullptr;
}

}  // namespace oomfuzz::oracles
