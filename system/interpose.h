// Defines a function that stands in front of the C library's. In `body`, `real` is that one.
#pragma once

#include <dlfcn.h>

#include <atomic>

// Under a name of its own, since the headers declare some of these inline or variadic.
// `next` has no guard: TSan calls `sigaction` as it starts, and cannot bear a guard that early.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define INTERPOSE(Result, name, parameters, body)                             \
  [[gnu::visibility("default")]] Result watched_##name parameters asm(#name); \
  Result watched_##name parameters {                                          \
    static constinit std::atomic<void*> next = nullptr;                       \
    if (next == nullptr) next = dlsym(RTLD_NEXT, #name);                      \
    const auto real = reinterpret_cast<Result(*) parameters>(next.load());    \
    return body;                                                              \
  }
// The same, with no `real`.
#define REPLACE(Result, name, parameters, body)                               \
  [[gnu::visibility("default")]] Result watched_##name parameters asm(#name); \
  Result watched_##name parameters { return body; }
// NOLINTEND(bugprone-macro-parentheses)
