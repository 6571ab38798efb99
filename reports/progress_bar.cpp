#include "reports/progress_bar.h"

#include <fmt/format.h>
#include <unistd.h>

#include <string>

namespace oomfuzz::reports {

ProgressBar::ProgressBar(std::FILE* stream)
    : terminal_(isatty(fileno(stream)) == 1 ? stream : nullptr) {}

ProgressBar::~ProgressBar() { show("", 0, 0); }

void ProgressBar::show(std::string_view stage, std::size_t done, std::size_t total) {
  if (terminal_ == nullptr) return;
  constexpr std::size_t width = 30;
  std::string line = "\r\033[K" + std::string(stage);
  if (total > 0) {
    line +=
        fmt::format(" [{:<{}}] {}/{}", std::string(width * done / total, '#'), width, done, total);
  }
  std::fputs(line.c_str(), terminal_);
  std::fflush(terminal_);
}

}  // namespace oomfuzz::reports
