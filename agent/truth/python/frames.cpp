#define Py_BUILD_CORE_MODULE
#include "agent/truth/python/frames.h"

#include <internal/pycore_code.h>
#include <internal/pycore_frame.h>
#if PY_VERSION_HEX >= 0x030e0000
#include <internal/pycore_interpframe.h>
#endif

#if PY_VERSION_HEX < 0x030b0000 || PY_VERSION_HEX >= 0x030f0000 || defined(Py_GIL_DISABLED)
#error "oomfuzz knows the frames of Python 3.11 to 3.14 only, with the GIL"
#endif

namespace oomfuzz::truth::python {
namespace {

_PyInterpreterFrame* raw(void* frame) { return static_cast<_PyInterpreterFrame*>(frame); }

// From 3.12 on, each entry from C pushes a frame that runs no code.
bool is_placeholder(_PyInterpreterFrame* frame) {
#if PY_VERSION_HEX >= 0x030c0000
  if (frame->owner == FRAME_OWNED_BY_CSTACK) return true;
#endif
  return _PyFrame_IsIncomplete(frame);
}

PyObject* variable(_PyInterpreterFrame* frame, PyCodeObject* code, int index) {
#if PY_VERSION_HEX >= 0x030e0000
  const _PyStackRef local = frame->localsplus[index];
  PyObject* value = PyStackRef_IsNull(local) ? nullptr : PyStackRef_AsPyObjectBorrow(local);
#else
  PyObject* value = frame->localsplus[index];
#endif
  const bool captured =
      (_PyLocals_GetKind(code->co_localspluskinds, index) & (CO_FAST_CELL | CO_FAST_FREE)) != 0;
  return captured && value != nullptr && PyCell_Check(value) ? PyCell_GET(value) : value;
}

}  // namespace

Frame::Frame(void* frame) : frame_(frame) {
  while (frame_ != nullptr && is_placeholder(raw(frame_))) frame_ = raw(frame_)->previous;
}

Frame Frame::top() {
  const PyThreadState* state = PyGILState_GetThisThreadState();
  if (state == nullptr) return Frame(nullptr);
#if PY_VERSION_HEX >= 0x030d0000
  return Frame(state->current_frame);
#else
  return Frame(state->cframe->current_frame);
#endif
}

Frame Frame::caller() const { return Frame(raw(frame_)->previous); }

PyCodeObject* Frame::code() const {
#if PY_VERSION_HEX >= 0x030d0000
  return _PyFrame_GetCode(raw(frame_));
#else
  return raw(frame_)->f_code;
#endif
}

int Frame::line() const {
  return PyCode_Addr2Line(
      code(), _PyInterpreterFrame_LASTI(raw(frame_)) * static_cast<int>(sizeof(_Py_CODEUNIT)));
}

PyObject* Frame::argument(int index) const {
  return index < code()->co_argcount ? variable(raw(frame_), code(), index) : nullptr;
}

std::vector<std::pair<PyObject*, PyObject*>> variables_of(PyFrameObject* frame) {
  PyCodeObject* code = PyFrame_GetCode(frame);
  Py_DECREF(code);  // the frame keeps it
  std::vector<std::pair<PyObject*, PyObject*>> found;
  for (int index = 0; index < code->co_nlocalsplus; ++index) {
    if (PyObject* value = variable(frame->f_frame, code, index))
      found.emplace_back(PyTuple_GET_ITEM(code->co_localsplusnames, index), value);
  }
  return found;
}

bool is_handling_exception() {
  const PyThreadState* state = PyGILState_GetThisThreadState();
  for (auto* item = state != nullptr ? state->exc_info : nullptr; item != nullptr;
       item = item->previous_item) {
    if (item->exc_value != nullptr && item->exc_value != Py_None) return true;
  }
  return false;
}

std::string utf8(PyObject* text) {
  const Py_ssize_t length = PyUnicode_GET_LENGTH(text);
  if (PyUnicode_IS_ASCII(text)) {
    return {static_cast<const char*>(PyUnicode_DATA(text)), static_cast<std::size_t>(length)};
  }
  std::string bytes;
  for (Py_ssize_t i = 0; i < length; ++i) {
    const Py_UCS4 point = PyUnicode_READ_CHAR(text, i);
    if (point < 0x80 || (point >= 0xdc80 && point <= 0xdcff)) {
      bytes += static_cast<char>(point & 0xff);
      continue;
    }
    const int trailing = point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
    bytes += static_cast<char>((0xff80 >> trailing | point >> (6 * trailing)) & 0xff);
    for (int shift = 6 * (trailing - 1); shift >= 0; shift -= 6) {
      bytes += static_cast<char>(0x80 | (point >> shift & 0x3f));
    }
  }
  return bytes;
}

}  // namespace oomfuzz::truth::python
