#include "harness/model/truth.h"

namespace oomfuzz::model {
namespace {

template <typename T>
FieldValue or_null(const std::optional<T>& value) {
  return value ? FieldValue(*value) : FieldValue();
}

// FNV-1a, because std::hash may differ between standard libraries.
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

}  // namespace

Fields fields_of(const Truth& truth) {
  return {{"phase", name_of(truth.phase)},
          {"module", or_null(truth.module)},
          {"root", or_null(truth.root)},
          {"activity", name_of(truth.activity)},
          {"op", or_null(truth.op)},
          {"node", or_null(truth.node)},
          {"source", or_null(truth.source)},
          {"step", truth.step},
          {"micro_batch", truth.micro_batch},
          {"thread", name_of(truth.thread)},
          {"device_index", or_null(truth.device_index)}};
}

std::string site_id(const Truth& truth, std::string_view source_text) {
  Hash hash;
  hash.add(std::to_string(truth.device_index.value_or(-1)));
  hash.add(source_text);
  for (const auto* text : {&truth.root, &truth.module, &truth.op, &truth.node}) {
    hash.add_optional(*text);
  }
  hash.add(name_of(truth.phase));
  hash.add(name_of(truth.activity));
  hash.add(name_of(truth.thread));
  return hash.hex();
}

}  // namespace oomfuzz::model
