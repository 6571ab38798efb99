// One-line definitions of library calls. The libraries' headers are left out, so that a line can
// define a function whatever its arguments. 0 is success in each, and the default of each mode.
#pragma once

#include "vgpu/machine.h"
#include "vgpu/work.h"

#define SUCCEEDS(function) \
  extern "C" int function() { return 0; }
#define LAUNCHES(function)            \
  extern "C" int function() {         \
    oomfuzz::vgpu::launch(#function); \
    return 0;                         \
  }
#define MAKES_HANDLE(function)             \
  extern "C" int function(void** handle) { \
    oomfuzz::vgpu::assign_handle(handle);  \
    return 0;                              \
  }
