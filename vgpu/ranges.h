// A set of address ranges. Thread-safe.
#pragma once

#include <cstddef>
#include <map>
#include <mutex>

namespace oomfuzz::vgpu {

class Ranges {
 public:
  void add(const void* start, std::size_t bytes) {
    const std::lock_guard lock(mutex_);
    ranges_[static_cast<const char*>(start)] = bytes;
  }

  // Removes those that begin within `bytes` of `start`. False if there is none.
  bool remove(const void* start, std::size_t bytes = 1) {
    const std::lock_guard lock(mutex_);
    const auto first = ranges_.lower_bound(static_cast<const char*>(start));
    const auto end = ranges_.lower_bound(static_cast<const char*>(start) + bytes);
    const bool any = first != end;
    ranges_.erase(first, end);
    return any;
  }

  bool contains(const void* address) {
    const std::lock_guard lock(mutex_);
    auto range = ranges_.upper_bound(static_cast<const char*>(address));
    if (range == ranges_.begin()) return false;
    --range;
    return address < range->first + range->second;
  }

 private:
  std::mutex mutex_;
  std::map<const char*, std::size_t> ranges_;
};

}  // namespace oomfuzz::vgpu
