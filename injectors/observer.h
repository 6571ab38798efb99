// What an injector asks and tells the code that steers it.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

namespace oomfuzz::injectors {

struct Request {
  std::size_t bytes = 0;            // never 0: empty tensors cannot run out of memory
  std::optional<int> device_index;  // empty on the CPU
};

enum class Decision { grant, fail };

// Called on whichever thread allocates or frees. Each `on_request` is followed on its thread by
// one of `on_granted`, `on_failed` and `on_uninjectable`. Only `on_freed` runs under the real
// allocator's lock.
class Observer {
 public:
  virtual ~Observer() = default;

  virtual Decision on_request(const Request& request) = 0;
  virtual void on_granted(const void* address) = 0;
  // The error is about to be thrown, whether it was injected or not.
  virtual void on_failed(std::string_view message) = 0;
  // The allocator would not fail. If this returns, the request is granted.
  virtual void on_uninjectable(std::string_view reason) = 0;
  virtual void on_freed(const void* address) noexcept = 0;
};

}  // namespace oomfuzz::injectors
