// Makes sure that no process outlives this one.
#pragma once

#include <sys/types.h>

#include <set>

namespace oomfuzz::process {

// While one lives, orphaned descendants become this process's children, even those that left its
// session. Its destructor kills and reaps every child but those that were there before it.
class Descendants {
 public:
  Descendants();
  Descendants(const Descendants&) = delete;
  Descendants& operator=(const Descendants&) = delete;
  ~Descendants();

 private:
  std::set<pid_t> spared_;  // as from `oomfuzz > >(tee log)`
};

// For a new child: it is killed when `parent` ends, at once if that has already happened.
void die_with(pid_t parent);

}  // namespace oomfuzz::process
