// Which points are to be tried, and how one of their trials is asked for again.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace oomfuzz::model {

struct ToolWord {
  std::string name;  // empty for a trial with no tool
  std::string word;  // what follows --tool, quoted

  bool operator==(const ToolWord&) const = default;
};

// Enough to word a replay, or to go on with a sweep, with only its report at hand.
struct Invocation {
  // A replay is `head`, the options that choose one trial, and `tail`. Both are quoted.
  std::string head;
  std::string tail;
  bool names_fault = false;  // even if it is `once`
  bool names_error = false;
  std::vector<ToolWord> tools;

  std::vector<std::string> words;  // as typed
  std::string folder;

  bool operator==(const Invocation&) const = default;
};

struct Plan {
  std::int64_t selected = 0;         // points that match the selectors
  bool thinned = false;              // only a few points of each site were chosen
  std::vector<std::int64_t> points;  // the `nth` of those chosen, ascending
  std::vector<std::string> folded;   // repeated blocks, of which only the ends were chosen
  std::int64_t left_out = 0;         // for the limit on the points of one handler
  std::string id;                    // a hash of the whole plan, which its shards share
  Invocation invocation;

  bool operator==(const Plan&) const = default;
};

}  // namespace oomfuzz::model
