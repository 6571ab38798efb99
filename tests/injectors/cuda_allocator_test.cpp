// PyTorch's real caching allocator, on whatever runtime is preloaded.
#include "injectors/cuda_allocator.h"

#include <c10/cuda/CUDACachingAllocator.h>
#include <cuda.h>
#include <gmock/gmock.h>

#include <thread>

#include "tests/injectors/fail_nth.h"

namespace oomfuzz::injectors {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

c10::cuda::CUDACachingAllocator::CUDAAllocator& allocator() {
  auto* real = c10::cuda::CUDACachingAllocator::get();
  if (!real->initialized()) real->init(1);
  return *real;
}

TEST(CudaInjector, SeesEveryWayToAllocateAndEveryFree) {
  FailNth observer(0);
  const CudaInjector injector(observer, model::ErrorShape::cuda, Level::allocator);
  const auto before = allocator().getDeviceStats(0).allocation[0].allocated;
  allocator().allocate(10);
  allocator().allocate(0);
  allocator().raw_delete(allocator().raw_alloc(20));
  allocator().raw_delete(allocator().raw_alloc_with_stream(30, nullptr));
  EXPECT_THAT(observer.requested, ElementsAre(10, 20, 30));
  EXPECT_EQ(allocator().getDeviceStats(0).allocation[0].allocated - before, 3);
  EXPECT_EQ(observer.freed, observer.granted);
}

TEST(CudaInjector, ARequestThatTheCacheCouldServeFailsThroughTheRealOomPath) {
  static int observed = 0;
  allocator().attachOutOfMemoryObserver([](auto...) { ++observed; });
  FailNth observer(2);
  const CudaInjector injector(observer, model::ErrorShape::cuda, Level::allocator);
  const c10::DataPtr keeps_its_segment = allocator().allocate(512);
  const auto before = allocator().getDeviceStats(0);

  EXPECT_THROW(allocator().allocate(512), c10::OutOfMemoryError);
  EXPECT_EQ(observed, 1);
  EXPECT_EQ(allocator().getDeviceStats(0).num_ooms, before.num_ooms + 1);
  EXPECT_EQ(allocator().getDeviceStats(0).num_alloc_retries, before.num_alloc_retries + 1);
  EXPECT_THAT(observer.failures, ElementsAre(HasSubstr("of which 0 bytes is free")));

  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
  EXPECT_TRUE(allocator().allocate(64 << 20));
}

// As cuda_runtime_api.h says of cudaGetLastError and cudaPeekAtLastError.
TEST(Shim, ARefusalIsThisThreadsLastErrorUntilItIsRead) {
  FailNth observer(1);
  const CudaInjector injector(observer, model::ErrorShape::cuda_runtime, Level::driver);
  void* address = nullptr;
  EXPECT_EQ(cudaMalloc(&address, 64), cudaErrorMemoryAllocation);
  EXPECT_EQ(cudaMalloc(&address, 64), cudaSuccess);
  EXPECT_EQ(cudaFree(address), cudaSuccess);
  std::thread([] { EXPECT_EQ(cudaGetLastError(), cudaSuccess); }).join();
  EXPECT_EQ(cudaPeekAtLastError(), cudaErrorMemoryAllocation);
  EXPECT_EQ(cudaGetLastError(), cudaErrorMemoryAllocation);
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
  EXPECT_THAT(observer.freed, ElementsAre(address));
}

TEST(Shim, ADriverCallFailsWithTheDriversCodeAndLeavesNoLastError) {
  FailNth observer(1);
  const CudaInjector injector(observer, model::ErrorShape::cuda_runtime, Level::driver);
  void* found = nullptr;
  cudaGetDriverEntryPointByVersion("cuMemAlloc", &found, CUDART_VERSION, cudaEnableDefault,
                                   nullptr);
  auto* allocate = reinterpret_cast<decltype(&cuMemAlloc)>(found);
  CUdeviceptr address = 0;
  EXPECT_EQ(allocate(&address, 64), CUDA_ERROR_OUT_OF_MEMORY);
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
  EXPECT_EQ(allocate(&address, 64), CUDA_SUCCESS);
}

TEST(CudaInjector, LeavesTheAllocatorAsItWas) {
  FailNth observer(1);
  { const CudaInjector injector(observer, model::ErrorShape::cuda, Level::allocator); }
  EXPECT_TRUE(allocator().allocate(16));
  EXPECT_THAT(observer.requested, testing::IsEmpty());
}

}  // namespace
}  // namespace oomfuzz::injectors
