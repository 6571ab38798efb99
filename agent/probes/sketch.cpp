#include "agent/probes/sketch.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

namespace oomfuzz::probes {
namespace {

using model::most_sums;

// SplitMix64's finaliser. Its low bits give one row's signs, and its high ones their rotation.
std::uint64_t mixed(std::uint64_t bits) {
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

using Bits = std::int32_t __attribute__((vector_size(most_sums * sizeof(float))));

struct Sums {
  std::array<std::array<double, most_sums>, most_sums> by_rotation{};
  Bits largest{};  // magnitudes, which are ordered as their bits are
  Bits not_finite{};
};

// This reads all of a model after each step, so it works on whole rows at once.
// The loader chooses a clone before a sanitizer has started, and TSan's hooks then crash.
#if defined(__x86_64__) && !defined(OOMFUZZ_SANITIZED)
[[gnu::target_clones("avx2", "default")]]
#endif
void add_rows(const float* elements, std::size_t first, std::size_t count, Sums& sums) {
  using Floats = float __attribute__((vector_size(sizeof(Bits))));
  constexpr std::int32_t infinity = 0x7f800000;
  constexpr Bits to_sign{31, 30, 29, 28, 27, 26, 25, 24};
  Bits largest = sums.largest;
  Bits not_finite = sums.not_finite;
  for (std::size_t row = 0; row < count; ++row) {
    const std::uint64_t bits = mixed(first + row);
    Bits own;
    std::memcpy(&own, elements + row * most_sums, sizeof own);
    const Bits is_finite = (own & INT32_MAX) < infinity;
    not_finite |= ~is_finite;
    own &= is_finite;
    largest = (own & INT32_MAX) > largest ? own & INT32_MAX : largest;
    own ^= ((Bits{} + static_cast<std::uint8_t>(bits)) << to_sign) & INT32_MIN;
    const auto values = reinterpret_cast<Floats>(own);
    auto& total = sums.by_rotation[(bits >> 32) % most_sums];
    for (std::size_t i = 0; i < most_sums; ++i) total[i] += values[i];
  }
  sums.largest = largest;
  sums.not_finite = not_finite;
}

}  // namespace

void take_sketch(std::span<const float> elements, model::Sketch& sketch) {
  const std::size_t whole = elements.size() / most_sums;
  Sums sums;
  add_rows(elements.data(), 0, whole, sums);
  if (const auto rest = elements.subspan(whole * most_sums); !rest.empty()) {
    std::array<float, most_sums> padded{};
    std::ranges::copy(rest, padded.begin());
    add_rows(padded.data(), whole, 1, sums);
  }
  sketch.count = std::ssize(elements);
  sketch.sums.assign(most_sums, 0);
  for (std::size_t i = 0; i < most_sums; ++i) {
    sketch.finite &= sums.not_finite[i] == 0;
    sketch.largest = std::max<double>(sketch.largest, std::bit_cast<float>(+sums.largest[i]));
    for (std::size_t turn = 0; turn < most_sums; ++turn)
      sketch.sums[(i + turn) % most_sums] += sums.by_rotation.at(turn).at(i);
  }
  sketch.sums.resize(std::min(most_sums, elements.size()));
  const std::size_t rows = (elements.size() + most_sums - 1) / most_sums;
  for (double& sum : sketch.sums) sum /= std::sqrt(rows);
}

std::vector<std::uint64_t> hash_rows(std::span<const float> elements, std::size_t rows) {
  constexpr std::size_t most_rows = 2048;
  if (elements.empty()) return {};
  std::vector<std::uint64_t> hashes(rows > most_rows ? 1 : rows);
  const std::size_t width = elements.size() / hashes.size();
  for (std::size_t row = 0; row < hashes.size(); ++row) {
    for (const float element : elements.subspan(row * width, width)) {
      hashes[row] += mixed(std::bit_cast<std::uint32_t>(element));
    }
  }
  return hashes;
}

}  // namespace oomfuzz::probes
