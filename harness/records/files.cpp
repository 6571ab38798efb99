#include "harness/records/files.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <fstream>
#include <nlohmann/json.hpp>

#include "harness/model/errors.h"
#include "harness/process/descriptor.h"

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
               const std::function<void(const Json&)>& read) {
  const std::string problem = "cannot read the " + std::string(what) + " " + path.string() + ": ";
  std::ifstream file(path);
  if (!file) throw model::InputError(problem + std::strerror(errno));
  if (fs::is_directory(path)) throw model::InputError(problem + "it is a folder");
  try {
    read(Json::parse(file, [](int depth, Json::parse_event_t, Json&) {
      if (depth > max_depth) throw std::runtime_error("it is nested too deeply");
      return true;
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

void write_file(const fs::path& path, std::string_view text) {
  const bool in_place = is_special(path);
  const fs::path target = in_place ? path : fs::weakly_canonical(path);
  const fs::path draft = in_place ? path : fs::path(target) += "." + std::to_string(getpid());
  const process::Descriptor file(
      open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (file && process::write_all(file.get(), text) &&
      (in_place || rename(draft.c_str(), target.c_str()) == 0)) {
    return;
  }
  const std::string cause = std::strerror(errno);
  if (!in_place) unlink(draft.c_str());
  throw model::HarnessError("cannot write " + path.string() + ": " + cause);
}

}  // namespace oomfuzz::records
