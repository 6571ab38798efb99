// Fails CUDA memory, on a real GPU and on `vgpu` alike, in each mode of PyTorch's allocator.
//
// Requests are counted at the allocator, because most never reach the runtime. The chosen one is
// passed to the real allocator on a stream that has no cached blocks, while the shim denies all
// memory to that thread. So the error comes out of PyTorch's own OOM path, with its retry,
// counters, snapshot entry and observers. A shape that is not the allocator's own is imitated.
//
// At the driver level the requests are instead those that reach the shim, whoever makes them.
#pragma once

#include "injectors/observer.h"

namespace oomfuzz::injectors {

enum class Level { allocator, driver };

// At most one at a time. Does not start CUDA. Throws HarnessError if the shim is not preloaded.
class CudaInjector final : public Injector {
 public:
  CudaInjector(Observer& observer, model::ErrorShape shape, Level level);
  ~CudaInjector() override;

  void use_shape(model::ErrorShape shape) override;
  Holdings holdings(int device_index) override;
};

}  // namespace oomfuzz::injectors
