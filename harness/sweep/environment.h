// Sets the variables that the worker will inherit.
#pragma once

#include "harness/sweep/installation.h"
#include "harness/sweep/python.h"
#include "harness/sweep/request.h"

namespace oomfuzz::sweep {

void set_device_environment(model::Device device, const DeviceRequest& request,
                            const Installation& installation);

void set_python_environment(const Python& python);

// For a sweep, and not for a plain run.
void set_trial_environment(const std::vector<std::filesystem::path>& writable, bool distributed);

}  // namespace oomfuzz::sweep
