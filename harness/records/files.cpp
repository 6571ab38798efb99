#include "harness/records/files.h"

#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <fstream>
#include <nlohmann/json.hpp>

#include "harness/model/errors.h"

namespace oomfuzz::records {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

// Far deeper than any of the formats, and far short of what would overflow the stack.
constexpr int max_depth = 64;

bool is_special(const fs::path& path) {
  std::error_code ignored;
  return fs::is_other(path, ignored);
}

}  // namespace

void read_json(const fs::path& path, std::string_view what,
               const std::function<void(const Json&)>& read, const TakeItem& take) {
  const std::string problem = "cannot read the " + std::string(what) + " " + path.string() + ": ";
  std::ifstream file(path);
  if (!file) throw model::InputError(problem + std::strerror(errno));
  if (fs::is_directory(path)) throw model::InputError(problem + "it is a folder");
  try {
    std::string key;
    read(Json::parse(file, [&](int depth, Json::parse_event_t event, Json& json) {
      if (depth > max_depth) throw std::runtime_error("it is nested too deeply");
      if (depth == 1 && event == Json::parse_event_t::key) key = json;
      return !(take && depth == 2 && event == Json::parse_event_t::object_end && take(key, json));
    }));
  } catch (const Json::parse_error& error) {
    const std::string detail = error.what();
    throw model::InputError(problem + "it is cut short or not UTF-8 JSON (" +
                            detail.substr(detail.find("] ") + 2) + ")");
  } catch (const std::exception& error) {
    throw model::InputError(problem + error.what());
  }
}

void check_format(const Json& json, int newest) {
  if (!json.is_object() || !json.value("format", Json()).is_number_integer()) {
    throw std::runtime_error("it has no format number, so oomfuzz did not write it");
  }
  if (json["format"] > newest) {
    throw std::runtime_error("it has format " + json["format"].dump() +
                             " and this release reads up to " + std::to_string(newest) +
                             "; upgrade oomfuzz");
  }
}

void check_writable(const fs::path& path) {
  const std::string problem = "cannot write " + path.string() + ": ";
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) throw model::InputError(problem + "it is a folder");
  const fs::path needed = is_special(path) ? path : fs::absolute(path, ignored).parent_path() / "";
  if (access(needed.c_str(), W_OK) != 0) throw model::InputError(problem + std::strerror(errno));
}

void write_file(const fs::path& path, const std::function<void(std::ostream&)>& write) {
  const bool in_place = is_special(path);
  const fs::path target = in_place ? path : fs::weakly_canonical(path);
  const fs::path draft = in_place ? path : fs::path(target) += "." + std::to_string(getpid());
  std::ofstream file(draft);
  if (file) write(file);
  if (file) file.close();
  if (file && (in_place || rename(draft.c_str(), target.c_str()) == 0)) return;
  const std::string cause = std::strerror(errno);
  if (!in_place) unlink(draft.c_str());
  throw model::HarnessError("cannot write " + path.string() + ": " + cause);
}

}  // namespace oomfuzz::records
