#pragma once

#include <string>

namespace oomfuzz::records {

// With U+FFFD for what is not UTF-8, exactly as a report would hold it.
std::string mended(std::string text);

}  // namespace oomfuzz::records
