// What the worker is to a script: serves the jobs of a sweep by calling a function.
#pragma once

#include <functional>

#include "harness/model/run.h"

namespace oomfuzz::cpp {

// In a fork of the program. Whatever `body` does about an OOM is put down to `handler`.
[[noreturn]] void serve_body(int socket, model::Device device, const std::function<void()>& body,
                             const model::Handler& handler);

}  // namespace oomfuzz::cpp
