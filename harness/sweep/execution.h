// All that came back from one job.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "harness/records/messages.h"

namespace oomfuzz::sweep {

constexpr std::size_t kept_output = 8192;

enum class Fork { at_point, earlier, at_start };

struct Execution {
  std::vector<records::Record> records;
  std::string output;  // the last of its standard output and error
  int wait_status = 0;
  bool timed_out = false;
  double seconds = 0;           // from the order to the exit
  std::int64_t peak_bytes = 0;  // of a job that ran from the start
  Fork fork = Fork::at_start;
  std::vector<model::RankEnd> ranks;
  std::optional<model::Accord> accord;

  // The last record of this type, or null.
  template <typename Record>
  [[nodiscard]] const Record* last() const {
    for (auto record = records.rbegin(); record != records.rend(); ++record) {
      if (const auto* found = std::get_if<Record>(&*record)) return found;
    }
    return nullptr;
  }
};

}  // namespace oomfuzz::sweep
