// The embedded Python. Everything here needs the GIL, which the starting thread holds.
#pragma once

#include <pybind11/pybind11.h>

#include <optional>
#include <string>
#include <vector>

#include "harness/model/trial.h"

namespace oomfuzz::worker {

// `command` is as for `python`: the interpreter's path, then `SCRIPT ...` or `-m MODULE ...`.
// Imports PyTorch, and throws HarnessError unless it is `built_for`. It starts no CUDA and no
// thread, so the process may be forked afterwards.
void start_python(const std::vector<std::string>& command, const std::string& built_for);

// The whole of `python`, in place of the rest of this file. Returns its exit status.
int run_as_python(int argc, char** argv);

pid_t fork_python();

// Runs the program as `__main__`. Returns the exception that ended it, if one did.
std::optional<pybind11::object> run_program(const std::vector<std::string>& command);

// A function of oomfuzz._worker.<module>.
pybind11::object helper(const char* module, const char* function);

model::Error describe(const pybind11::handle& exception);

// The exception itself, with its traceback.
pybind11::object exception_of(const pybind11::error_already_set& error);

}  // namespace oomfuzz::worker
