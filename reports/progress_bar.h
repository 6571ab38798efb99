// One line of progress on a terminal, and nothing anywhere else.
#pragma once

#include <cstddef>
#include <cstdio>
#include <string_view>

namespace oomfuzz::reports {

class ProgressBar {
 public:
  explicit ProgressBar(std::FILE* stream);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();  // wipes the line

  // With a `total` of 0 there is no bar, only the stage.
  void show(std::string_view stage, std::size_t done, std::size_t total);

 private:
  std::FILE* terminal_;  // null if the stream is none
};

}  // namespace oomfuzz::reports
