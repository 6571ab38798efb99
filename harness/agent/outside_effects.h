// Keeps what a branch does to files, itself or through another program, from the branches after it.
//
// A branch gets a layer of its own when it first needs one, which most never do. Where it cannot
// have one, the effect is noted, and its trunk branches no more.
#pragma once

#include <optional>
#include <string>

#include "harness/process/private_files.h"
#include "harness/records/messages.h"

namespace oomfuzz::agent {

// In a trunk, whose own effects are part of each trial. Files under `scratch` do not count. `files`
// is null if writes are real.
void prepare_to_watch_effects(const std::string& scratch, process::PrivateFiles* files);
// In a branch: from now on, in this process and in its forks alike.
void watch_effects();
// In the trunk again.
void undo_effects();

// For whoever sees the program's calls. `at` is the folder's descriptor, as for `openat`.
void before_change(int at, const char* path);
void after_change(const char* path);
void before_process();
void before_program();

// Of any branch so far.
std::optional<records::Obstacle> outside_effect();

}  // namespace oomfuzz::agent
