// How a sweep was asked for: enough to word a replay, or to go on, with only its report at hand.
#pragma once

#include <string>
#include <vector>

namespace oomfuzz::model {

struct ToolWord {
  std::string name;  // empty for a trial with no tool
  std::string word;  // what follows --tool, quoted

  bool operator==(const ToolWord&) const = default;
};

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

}  // namespace oomfuzz::model
