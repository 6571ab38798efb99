// Puts this process on a device, through the variables that the worker will inherit.
#pragma once

#include "harness/sweep/installation.h"
#include "harness/sweep/request.h"

namespace oomfuzz::sweep {

void set_device_environment(model::Device device, const DeviceRequest& request,
                            const Installation& installation);

}  // namespace oomfuzz::sweep
