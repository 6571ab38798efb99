// The files that a handler writes, such as a checkpoint, and those that the program leaves.
#include <pybind11/stl.h>

#include <climits>
#include <map>
#include <set>
#include <span>

#include "agent/branching/outside_effects.h"
#include "agent/probes/probe.h"
#include "agent/python_half.h"
#include "agent/truth/libtorch.h"

namespace oomfuzz::probes {
namespace {

namespace fs = std::filesystem;
namespace py = pybind11;
using formats::Moment;

constexpr std::size_t most_files = 64;

class FilesProbe final : public Probe {
 public:
  explicit FilesProbe(const formats::Job& job)
      : job_(job), printed_(agent::helper("probes.printed", "Printed")()) {
    agent::list_changes();
    agent::helper("probes.files", "before_removals")(py::cpp_function([this] { read_ahead(); }));
  }

  void look(Scene& scene, formats::Observed& seen) override {
    if (is_trial() && !scene.handler) return;
    if (scene.handler) printed_.attr("on_handler")();
    has_handler_ = scene.handler.has_value();
    const system::Paths changes = agent::changes_so_far();
    if (writer_) {
      read(std::span(changes).subspan(before_handler_), model::Scope::rescue, seen);
      for (const formats::Left& file : seen.files) {
        const auto is_tensor = [](auto& leaf) { return leaf.form == model::Form::tensor; };
        if (file.result.raised || std::any_of(file.leaves.begin(), file.leaves.end(), is_tensor))
          seen.written = {*writer_, file.result.place};
      }
    }
    is_over_ |= scene.moment != Moment::handler;
    writer_ = is_over_ ? std::nullopt : scene.handler;
    before_handler_ = changes.size();
    if (scene.moment != Moment::exit) return;
    if (failure_) throw std::runtime_error(*failure_);
    read(changes, model::Scope::file, seen);
    for (auto& [path, file] : ahead_) {
      if (std::error_code gone; !fs::exists(path, gone)) seen.files.push_back(std::move(file));
    }
    seen.files.push_back({{.scope = model::Scope::file, .place = "<stdout>", .title = "<stdout>"},
                          leaves_from(printed_.attr("read")())});
  }

 private:
  void read_ahead() {
    if ((is_trial() && !has_handler_) || !truth::Tracker::watching()) return;
    const truth::Unwatched unwatched;
    formats::Observed seen;
    try {
      read(agent::changes_so_far(), model::Scope::file, seen);
    } catch (const std::exception& error) {
      failure_ = error.what();  // this is inside a call of the program's
    }
    for (formats::Left& file : seen.files) ahead_[file.result.place] = file;
  }

  static void read(std::span<const fs::path> paths, model::Scope scope, formats::Observed& seen) {
    if (!paths.empty()) agent::helper("probes.files", "flush_open_files")();
    std::set<fs::path> done;
    for (auto path = paths.rbegin(); path != paths.rend() && done.size() < most_files; ++path) {
      std::error_code gone;
      // Shared memory is how DataLoader workers are talked to.
      if (path->parent_path() == "/dev/shm" || !fs::is_regular_file(*path, gone) ||
          !done.insert(*path).second) {
        continue;
      }
      const py::tuple content = agent::helper("probes.files", "read")(agent::path_object(*path));
      seen.files.push_back({{.scope = scope,
                             .place = *path,
                             .title = path->filename(),
                             .depth = INT_MAX,
                             .first = 1,
                             .last = INT64_MAX,
                             .has_fault = true,
                             .raised = !content[0].cast<bool>()},
                            leaves_from(content[1])});
    }
  }

  [[nodiscard]] bool is_trial() const { return job_.purpose == formats::Purpose::trial; }

  const formats::Job& job_;
  py::object printed_;
  bool has_handler_ = false;
  std::optional<std::string> failure_;
  std::map<std::string, formats::Left> ahead_;  // read before a folder was removed
  bool is_over_ = false;                        // the program has gone on since its handler
  std::optional<model::Handler> writer_;        // that has the error
  std::size_t before_handler_ = 0;              // changes
};

}  // namespace

std::unique_ptr<Probe> files_probe(const formats::Job& job) {
  return std::make_unique<FilesProbe>(job);
}

}  // namespace oomfuzz::probes
