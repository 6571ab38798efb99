#include "vgpu/settings.h"

#include <ATen/Context.h>

namespace oomfuzz::vgpu {

void apply_settings() {
  at::globalContext().setUserEnabledCuDNN(false);
  at::globalContext().setSDPUseCuDNN(false);
}

}  // namespace oomfuzz::vgpu
