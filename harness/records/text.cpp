#include "harness/records/text.h"

#include <algorithm>

#include "harness/records/codec.h"

namespace oomfuzz::records {

std::string mended(std::string text) {
  if (std::none_of(text.begin(), text.end(), [](char byte) { return (byte & 0x80) != 0; })) {
    return text;
  }
  return Json::parse(dump(text)).get<std::string>();
}

}  // namespace oomfuzz::records
