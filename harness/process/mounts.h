// Which folders can be given an overlay.
#pragma once

#include <filesystem>
#include <istream>
#include <map>
#include <vector>

namespace oomfuzz::process {

using Paths = std::vector<std::filesystem::path>;
using Mounts = std::map<std::filesystem::path, bool>;  // whether each is writable

// From the text of /proc/self/mountinfo.
Mounts read_mounts(std::istream& mountinfo);

// Also if the two are the same.
bool is_within(const std::filesystem::path& path, const std::filesystem::path& folder);

// The largest writable folders under `root` that have no mount inside, since an overlay would hide
// it. Of a folder with very many, only those that lead to one of `places`.
Paths folders_to_cover(const std::filesystem::path& root, const Mounts& mounts,
                       const Paths& places);

}  // namespace oomfuzz::process
