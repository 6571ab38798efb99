// Reading and writing the project's JSON files. Failures to read are InputErrors that name the
// file and the cause.
#pragma once

#include <filesystem>
#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <string_view>

namespace oomfuzz::records {

// Parses the file and hands it to `read`, whose exceptions are reported as faults of the file.
// `what` is "baseline", "report" or the like.
void read_json(const std::filesystem::path& path, std::string_view what,
               const std::function<void(const nlohmann::ordered_json&)>& read);

// Throws unless `json` has a format number that this release reads.
void check_format(const nlohmann::ordered_json& json, int newest);

// Throws InputError if `write_file` would fail, so that no sweep is run for nothing.
void check_writable(const std::filesystem::path& path);

// Replaces a regular file atomically; a device or a pipe is written in place.
void write_file(const std::filesystem::path& path, std::string_view text);

}  // namespace oomfuzz::records
