// Starting a worker process on a device.
#pragma once

#include <sys/types.h>

#include <functional>
#include <string>

#include "harness/sweep/installation.h"
#include "harness/sweep/request.h"

namespace oomfuzz::sweep {

struct Launch {
  const Installation& installation;
  Program program;
  model::Device device = model::Device::cpu;
  DeviceRequest request;
  std::vector<std::filesystem::path> writable;
  bool distributed = false;
};

// `mode` is as in harness/worker/main.cpp. `prepare` runs in the child, just before it execs.
// Throws HarnessError if the worker does not suit the Python.
pid_t start_worker(const Launch& launch, const std::string& mode,
                   const std::function<void()>& prepare);

}  // namespace oomfuzz::sweep
