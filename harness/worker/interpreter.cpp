#include "harness/worker/interpreter.h"

#include <pybind11/embed.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>

#include "harness/agent/autograd_threads.h"
#include "harness/model/errors.h"
#include "harness/truth/python/frames.h"

namespace py = pybind11;
namespace fs = std::filesystem;

namespace oomfuzz::worker {
namespace {

py::object path_object(const fs::path& path) {
  return py::reinterpret_steal<py::object>(PyUnicode_DecodeFSDefault(path.c_str()));
}

bool runs_module(const std::vector<std::string>& command) { return command.at(1) == "-m"; }

// Fixed at the start, as under `python`: the program may change its folder.
fs::path script_of(const std::vector<std::string>& command) { return fs::absolute(command.at(1)); }

void run_script(const fs::path& script) {
  const py::dict globals = py::module_::import("__main__").attr("__dict__");
  globals["__file__"] = path_object(script);
  globals["__cached__"] = py::none();
  globals["__loader__"] = py::module_::import("importlib.machinery")
                              .attr("SourceFileLoader")("__main__", globals["__file__"]);
  FILE* file = std::fopen(script.c_str(), "rbe");
  if (file == nullptr) {
    PyErr_SetFromErrnoWithFilename(PyExc_OSError, script.c_str());
    throw py::error_already_set();
  }
  const auto result = py::reinterpret_steal<py::object>(
      PyRun_FileEx(file, script.c_str(), Py_file_input, globals.ptr(), globals.ptr(), 1));
  if (!result) throw py::error_already_set();
}

}  // namespace

void start_python(const std::vector<std::string>& command, const std::string& built_for) {
  std::vector<const char*> argv;
  argv.reserve(command.size());
  for (const std::string& word : command) argv.push_back(word.c_str());
  PyConfig config;
  PyConfig_InitPythonConfig(&config);
  py::initialize_interpreter(&config, static_cast<int>(argv.size()), argv.data(), false);

  PyGC_Disable();  // collections would be a sixth of the time that the imports take
  const py::module_ sys = py::module_::import("sys");
  const py::object path = sys.attr("path");
  const fs::path worker = fs::read_symlink("/proc/self/exe");
  // A wheel has the package among the others instead.
  path.attr("insert")(0,
                      path_object((worker / "../../../share/oomfuzz/python").lexically_normal()));
  py::module_::import("oomfuzz");
  path.attr("pop")(0);
  if (!sys.attr("flags").attr("safe_path").cast<bool>()) {
    path.attr("insert")(
        0, path_object(runs_module(command) ? fs::current_path()
                                            : fs::canonical(script_of(command)).parent_path()));
  }

  // LibTorch changes its types under the same symbols, so a mismatch would corrupt memory.
  const std::string found = py::str(py::module_::import("torch").attr("__version__"));
  if (found != built_for) {
    throw model::HarnessError("the worker was built for PyTorch " + built_for + ", but " +
                              command[0] + " now has " + found + ". Rebuild oomfuzz.");
  }
  helper("warm_up", "warm_up")(runs_module(command) ? py::none() : path_object(script_of(command)));
  PyGC_Enable();
}

int run_as_python(int argc, char** argv) {
  PyConfig config;
  PyConfig_InitPythonConfig(&config);
  PyStatus status = PyConfig_SetBytesArgv(&config, argc, argv);
  if (PyStatus_Exception(status) == 0) status = Py_InitializeFromConfig(&config);
  PyConfig_Clear(&config);
  if (PyStatus_Exception(status) != 0) Py_ExitStatusException(status);

  // An autograd thread may free Python objects after `backward` has returned, and PyTorch aborts if
  // Python has begun to end by then. This handler runs after the program's.
  py::module_::import("atexit").attr("register")(py::cpp_function([] {
    const py::gil_scoped_release released;
    agent::wait_for_autograd_threads();
  }));
  return Py_RunMain();
}

pid_t fork_python() {
  PyOS_BeforeFork();
  const pid_t child = fork();
  if (child == 0) {
    PyOS_AfterFork_Child();
  } else {
    PyOS_AfterFork_Parent();
  }
  return child;
}

std::optional<py::object> run_program(const std::vector<std::string>& command) {
  try {
    if (runs_module(command)) {
      py::module_::import("runpy").attr("_run_module_as_main")(command.at(2));
    } else {
      run_script(script_of(command));
    }
    return std::nullopt;
  } catch (const py::error_already_set& error) {
    return exception_of(error);
  }
}

py::object helper(const char* module, const char* function) {
  return py::module_::import(("oomfuzz._worker." + std::string(module)).c_str()).attr(function);
}

model::Error describe(const py::handle& exception) {
  const py::tuple parts = helper("ending", "describe")(exception);
  return {truth::python::utf8(parts[0].ptr()), truth::python::utf8(parts[1].ptr())};
}

py::object exception_of(const py::error_already_set& error) {
  if (error.trace()) PyException_SetTraceback(error.value().ptr(), error.trace().ptr());
  return error.value();
}

}  // namespace oomfuzz::worker
