// FNV-1a, because std::hash may differ between standard libraries. Files hold these hashes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace oomfuzz::model {

class Hash {
 public:
  void add(std::string_view text) {
    for (const char byte : text) mix(static_cast<unsigned char>(byte));
    mix(0);
  }

  void add_optional(const std::optional<std::string>& text) {
    mix(text ? 1 : 0);
    if (text) add(*text);
  }

  [[nodiscard]] std::string hex() const {
    std::string digits;
    for (int shift = 60; shift >= 16; shift -= 4)
      digits += "0123456789abcdef"[state_ >> shift & 15];
    return digits;
  }

 private:
  void mix(unsigned char byte) { state_ = (state_ ^ byte) * 0x100000001b3; }

  std::uint64_t state_ = 0xcbf29ce484222325;
};

}  // namespace oomfuzz::model
