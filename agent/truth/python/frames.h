// The calling thread's Python frames, read without the GIL: only that thread changes them, and
// they keep their code and arguments alive. This is the one place that knows CPython's layout.
#pragma once

#include <Python.h>

#include <string>
#include <utility>
#include <vector>

namespace oomfuzz::truth::python {

class Frame {
 public:
  // False if the thread is not running Python.
  static Frame top();

  explicit operator bool() const { return frame_ != nullptr; }
  [[nodiscard]] const void* address() const { return frame_; }
  [[nodiscard]] Frame caller() const;
  [[nodiscard]] PyCodeObject* code() const;
  [[nodiscard]] int line() const;
  // Borrowed. Null if there is no such positional argument, or it was deleted.
  [[nodiscard]] PyObject* argument(int index) const;

 private:
  explicit Frame(void* frame);

  void* frame_;
};

// The names and values of a function's variables, all borrowed. It needs the GIL. Before Python
// 3.13, `f_locals` would rewrite the dict that `locals()` has given the program, and keep the
// values.
std::vector<std::pair<PyObject*, PyObject*>> variables_of(PyFrameObject* frame);

// Whether the calling thread is dealing with an exception.
bool is_handling_exception();

// Needs no GIL. Escaped bytes of a file name become those bytes again.
std::string utf8(PyObject* text);

}  // namespace oomfuzz::truth::python
