#include "harness/worker/catch_watch.h"

#include "harness/worker/interpreter.h"

namespace py = pybind11;

namespace oomfuzz::worker {
namespace {

void trace_all_threads(Py_tracefunc function, PyObject* argument) {
#if PY_VERSION_HEX >= 0x030c0000
  PyEval_SetTraceAllThreads(function, argument);
#else
  for (PyThreadState* state = PyInterpreterState_ThreadHead(PyInterpreterState_Get());
       state != nullptr; state = PyThreadState_Next(state)) {
    _PyEval_SetTrace(state, function, argument);
  }
#endif
}

int trace(PyObject* watch_object, PyFrameObject* frame_object, int event, PyObject* argument) {
  const auto watch = py::reinterpret_borrow<py::object>(watch_object);
  const py::handle frame(reinterpret_cast<PyObject*>(frame_object));
  try {
    if (event == PyTrace_EXCEPTION) {
      watch.attr("on_exception")(frame, py::handle(PyTuple_GetItem(argument, 1)));
    } else if (event == PyTrace_LINE) {
      watch.attr("on_line")(frame);
    }
    return 0;
  } catch (py::error_already_set& error) {
    error.restore();
    return -1;
  }
}

}  // namespace

CatchWatch::CatchWatch(std::string_view message, const Callback& on_raised,
                       const Callback& on_caught) {
  const py::cpp_function caught([on_caught](const py::object& exception) {
    trace_all_threads(nullptr, nullptr);
    on_caught(exception);
  });
  watch_ = helper("catching", "Watch")(py::bytes(message), py::cpp_function(on_raised), caught);
  trace_all_threads(&trace, watch_.ptr());
}

void CatchWatch::escaped(const py::object& exception) { watch_.attr("on_escape")(exception); }

bool CatchWatch::is_fault(const py::object& exception) const {
  return watch_.attr("is_fault")(exception).cast<bool>();
}

bool CatchWatch::ended_a_thread() const { return watch_.attr("ended_a_thread").cast<bool>(); }

}  // namespace oomfuzz::worker
