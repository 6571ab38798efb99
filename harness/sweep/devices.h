// Which device a run gets.
#pragma once

#include "harness/sweep/request.h"

namespace oomfuzz::sweep {

// Asks the driver, in a child process; 0 if there is none.
int count_real_gpus();

// The first option of the request that has no meaning on `cpu`.
std::optional<std::string> option_needing_gpu(const Request& request);

// Why the request cannot be met on that device, if so.
std::optional<std::string> why_not_on(model::Device device, const Request& request);

// Throws InputError if the request cannot be met.
model::Device choose_device(const DeviceRequest& request, bool cuda_build, int real_gpus);

}  // namespace oomfuzz::sweep
