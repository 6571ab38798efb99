#include "agent/probes/reach.h"

#include <unordered_set>

#include "agent/python_half.h"

namespace py = pybind11;

namespace oomfuzz::probes {
namespace {

// A trial is a fork, so this borrows what it can: to count a reference would copy its page.
class Search {
 public:
  explicit Search(const py::list& starts)
      : tensor_(type_named("torch", "Tensor")), deque_(type_named("collections", "deque")) {
    for (const py::handle start : starts)
      add(PyTuple_GetItem(start.ptr(), 1), PyTuple_GetItem(start.ptr(), 0));
  }

  std::vector<std::pair<py::object, std::string>> run() {
    std::vector<std::pair<py::object, std::string>> found;
    for (current_ = 0; current_ < std::ssize(steps_); ++current_) {
      PyObject* value = steps_[current_].value;
      if (PyObject_TypeCheck(value, tensor_)) {
        found.emplace_back(py::reinterpret_borrow<py::object>(value), name_of(current_));
      } else if (steps_.size() < most_objects) {
        add_parts(value);
      }
    }
    return found;
  }

 private:
  static constexpr std::size_t most_objects = 20'000;

  struct Step {
    PyObject* value;
    PyObject* name;  // of a start or an attribute, or null
    std::ptrdiff_t from;
  };

  static PyTypeObject* type_named(const char* module, const char* name) {
    return reinterpret_cast<PyTypeObject*>(py::module_::import(module).attr(name).ptr());
  }

  void add(PyObject* value, PyObject* name = nullptr) {
    if (PyType_IS_GC(Py_TYPE(value)) && !PyType_Check(value) && !PyModule_Check(value) &&
        seen_.insert(value).second) {
      steps_.push_back({value, name, current_});
    }
  }

  void add_values(PyObject* dict, bool are_attributes) {
    PyObject* key = nullptr;
    PyObject* value = nullptr;
    for (Py_ssize_t place = 0; PyDict_Next(dict, &place, &key, &value) != 0;)
      add(value, are_attributes && PyUnicode_Check(key) ? key : nullptr);
  }

  void add_parts(PyObject* value) {
    if (PyDict_Check(value)) return add_values(value, false);
    if (PyFunction_Check(value)) {
      if (PyObject* cells = PyFunction_GetClosure(value)) add(cells);
    } else if (PyList_Check(value) || PyTuple_Check(value) || PySet_Check(value) ||
               PyCell_Check(value) || PyMethod_Check(value) || PyGen_Check(value) ||
               PyObject_TypeCheck(value, deque_)) {
      const visitproc visit = [](PyObject* part, void* self) {
        static_cast<Search*>(self)->add(part);
        return 0;
      };
      Py_TYPE(value)->tp_traverse(value, visit, this);
    } else if (const auto attributes =
                   py::reinterpret_steal<py::object>(PyObject_GenericGetDict(value, nullptr))) {
      add_values(attributes.ptr(), true);
    } else {
      PyErr_Clear();
    }
  }

  [[nodiscard]] std::string name_of(std::ptrdiff_t place) const {
    std::string attributes;
    for (; steps_[place].from >= 0; place = steps_[place].from) {
      if (steps_[place].name != nullptr)
        attributes.insert(0, '.' + agent::text_of(steps_[place].name));
    }
    std::string name = agent::text_of(steps_[place].name);
    return name.starts_with("the variable") ? name.insert(name.size() - 1, attributes) : name;
  }

  PyTypeObject* tensor_;
  PyTypeObject* deque_;
  std::vector<Step> steps_;
  std::unordered_set<PyObject*> seen_;
  std::ptrdiff_t current_ = -1;
};

}  // namespace

std::vector<std::pair<py::object, std::string>> tensors_from(const py::list& starts) {
  // A collection could free what is only borrowed.
  const bool was_on = PyGC_Disable() != 0;
  auto found = Search(starts).run();
  if (was_on) PyGC_Enable();
  return found;
}

}  // namespace oomfuzz::probes
