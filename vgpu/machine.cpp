#include "vgpu/machine.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <set>
#include <sstream>
#include <string>

#include "vgpu/not_modelled.h"

namespace oomfuzz::vgpu {
namespace {

constexpr int max_devices = 16;
constexpr std::size_t granule = std::size_t{2} << 20;
// A real card maps scattered pages, so fragmentation of addresses must not cause an OOM here.
constexpr std::size_t address_space = 4 * profile.capacity;

std::size_t rounded(std::size_t bytes) { return (bytes + granule - 1) / granule * granule; }

// As in CUDA, the list ends at the first entry that names no device.
int count_visible() {
  const char* list = std::getenv("CUDA_VISIBLE_DEVICES");
  if (list == nullptr) return installed_devices();
  std::set<long> seen;
  std::istringstream entries(list);
  for (std::string entry; std::getline(entries, entry, ',');) {
    char* end = nullptr;
    const long index = std::strtol(entry.c_str(), &end, 10);
    if (end == entry.c_str() || index < 0 || index >= installed_devices()) break;
    if (!seen.insert(index).second) return 0;
  }
  return static_cast<int>(seen.size());
}

}  // namespace

void* Card::allocate(std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  has_context = true;
  if (bytes > profile.capacity - used_) return nullptr;
  if (base_ == nullptr) {
    void* mapped = mmap(nullptr, address_space + granule, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapped == MAP_FAILED) {  // NOLINT(performance-no-int-to-ptr)
      stop("cannot map address space for device memory; lift `ulimit -v`, or use --device cpu");
    }
    madvise(mapped, address_space + granule, MADV_DONTDUMP);
    const auto address = reinterpret_cast<std::uintptr_t>(mapped);
    base_ = static_cast<char*>(mapped) + (rounded(address) - address);
  }
  char* start = base_;
  for (const auto& [block, size] : blocks_) {
    if (start + bytes <= block) break;
    start = block + rounded(size);
  }
  if (start + bytes > base_ + address_space) return nullptr;
  blocks_[start] = bytes;
  used_ += bytes;
  return start;
}

bool Card::release(void* address) {
  const std::lock_guard lock(mutex_);
  const auto block = blocks_.extract(static_cast<char*>(address));
  if (!block) return false;
  used_ -= block.mapped();
  madvise(address, rounded(block.mapped()), MADV_DONTNEED);
  return true;
}

bool Card::contains(const void* address) {
  const std::lock_guard lock(mutex_);
  return base_ != nullptr && address >= base_ && address < base_ + address_space;
}

std::size_t Card::used() {
  const std::lock_guard lock(mutex_);
  return used_;
}

int installed_devices() {
  const char* count = std::getenv("OOMFUZZ_VGPU_COUNT");
  if (count == nullptr) return 1;
  return static_cast<int>(std::clamp<long>(std::strtol(count, nullptr, 10), 0, max_devices));
}

int visible_devices() {
  static const int count = count_visible();
  return count;
}

bool is_visible(int device) { return device >= 0 && device < visible_devices(); }

Card& card(int device) {
  // Never destroyed: PyTorch frees memory from its own static destructors.
  static auto* const cards = new std::array<Card, max_devices>;
  return cards->at(device);
}

std::optional<int> device_holding(const void* address) {
  for (int device = 0; device < visible_devices(); ++device) {
    if (card(device).contains(address)) return device;
  }
  return std::nullopt;
}

int& current_device() {
  thread_local int device = 0;
  return device;
}

cudaError_t& last_error() {
  thread_local cudaError_t error = cudaSuccess;
  return error;
}

void* new_handle() {
  // Aligned like a pointer, since PyTorch keeps flags in a stream's low bits.
  static std::atomic<std::uintptr_t> next = 0x10000;
  return reinterpret_cast<void*>(next += 16);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace oomfuzz::vgpu
