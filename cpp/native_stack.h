// The language plug-in for C++. Modules come from `ModuleScope`. LibTorch has no profiler scope for
// a call of backward or of an optimizer, so those are looked for on the thread's own stack.
#pragma once

#include "harness/truth/tracker.h"

namespace oomfuzz::cpp {

// At most one in a process.
class NativeStack final : public truth::Language {
 public:
  // Throws HarnessError if this LibTorch lacks one of the functions.
  NativeStack();

  void report_to(truth::Tracker& tracker);
  // The calls that are under way end with the error.
  static void on_fault();

  truth::FrameMark top_frame() override;
  truth::Stack read_stack(truth::FrameMark above, const truth::Module* context,
                          truth::Waiting waiting) override;
  bool scope_is_failing() override;
  const truth::Module* owner_of(const void* /*tensor*/, const truth::Module* user) override {
    return user;
  }
  void catch_up() override;
};

}  // namespace oomfuzz::cpp
