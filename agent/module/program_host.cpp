#include "agent/module/program_host.h"

#include <cstdio>
#include <memory>

#include "agent/agent.h"
#include "agent/branching/escort.h"
#include "agent/module/catch_watch.h"
#include "agent/module/entry_watch.h"
#include "agent/module/hog.h"
#include "agent/module/owners.h"
#include "agent/module/program.h"
#include "agent/module/rank_watch.h"
#include "agent/module/result_watch.h"
#include "agent/module/scout.h"
#include "agent/module/tool_host.h"
#include "agent/module/tracer.h"
#include "agent/python_half.h"
#include "agent/truth/libtorch.h"
#include "agent/truth/python/call_watch.h"
#include "agent/vgpu_values.h"
#include "system/downloads.h"
#include "system/scratch_folder.h"

namespace py = pybind11;

namespace oomfuzz::agent {
namespace {

using formats::Ended;
using formats::Ending;

// Python can freeze all objects or none. One that is tracked anew is no longer frozen.
void thaw(const py::list& objects) {
  for (const py::handle each : objects) {
    if (PyObject_GC_IsTracked(each.ptr()) == 0) continue;
    PyObject_GC_UnTrack(each.ptr());
    PyObject_GC_Track(each.ptr());
  }
}

class ProgramHost final : Host, truth::python::ModelCalls {
 public:
  ProgramHost(const formats::Job& job, model::Device device, Channel& channel, Trunk* trunk,
              std::optional<int> rank, const Assignment& assignment, bool is_seeded)
      : home_(assignment.home()),
        channel_(channel),
        remark_(py::cpp_function(
            [&channel](const std::string& text) { channel.send(formats::Remark{text}); })),
        tool_(job.tool_file ? std::make_unique<ToolHost>(job, channel) : nullptr),
        models_(py::cpp_function([this](const py::object& root) {
          if (agent_.job().nudges) {
            const truth::Unwatched unwatched;
            helper("probes.feeds", "scramble")(root);
          }
          helper("program.habits", "check_root")(root, remark_);
          if (tool_) tool_->attach(root);
        })),
        reader_(models_, job.tool_file),
        agent_(job, device, reader_, channel, trunk, *this, rank),
        lookout_(models_.finder(), agent_, channel),
        entries_(lookout_, agent_, channel),
        results_(lookout_, agent_, channel,
                 [this] {
                   // With no model whose forward would show it, the next entry is the retry.
                   if (py::len(models_.finder().attr("roots")()) == 0) on_work();
                 }),
        scout_(agent_, channel),
        hog_(models_.finder(), agent_, channel),
        calls_(agent_.tracker(), reader_, models_, this) {
    {
      // Before the user's check is loaded, which may draw numbers or seed them itself.
      const truth::Unwatched unwatched;
      if (!is_seeded) helper("program.randomness", "pin")(job.seed);
    }
    follow_job();
    if (trunk != nullptr || (model::lasts(job.fault) && job.purpose == formats::Purpose::trial)) {
      helper("program.clock", "adjust")(
          py::cpp_function([trunk] { return trunk != nullptr ? trunk->paused_seconds() : 0; }),
          py::cpp_function([this] {
            return model::lasts(agent_.job().fault) &&
                   agent_.job().purpose == formats::Purpose::trial && lookout_.is_looking();
          }));
    }
    helper("program.freezing", "freeze_libraries")(
        py::cpp_function([this] { return agent_.allocations() == 0; }), py::cpp_function(&thaw));
    if (job.loads_in_process) {
      const py::cpp_function unwatched([](const py::function& work) {
        const truth::Unwatched nothing_seen;
        return work();
      });
      const py::cpp_function tell(
          [&channel](bool is_faithful) { channel.send(formats::StandsInForWorkers{is_faithful}); });
      helper("program.loaders", "load_in_process")(
          unwatched, job.purpose == formats::Purpose::census ? py::object(tell) : py::none());
    }
    helper("program.warm_up", "mend_thread_pool")();
    helper("program.habits", "after_own_tracing")(py::cpp_function(&tracer::restore));
    helper("compiled.sweeping", "begin")(
        job.compile == model::Compile::keep,
        py::bytes(assignment.scratch + '/' + system::compiled_folder), helper("native", "load")(),
        remark_);
    hear_vgpu_remarks([&channel](const char* text) { channel.send(formats::Remark{text, true}); });
    if (job.world_size)
      helper("ranks.alone", "stand_for")(*job.world_size,
                                         py::cpp_function([&channel](const std::string& text) {
                                           channel.send(formats::Remark{text, true});
                                         }));
    if (job.weighs) {
      owners_.emplace(models_.finder(), agent_, channel);
      helper("program.hollow", "leave_weights_unwritten")();
    }
    if (job.ranks) {
      helper("ranks.rank", "keep_to_own_port")();
      helper("ranks.rank", "show_waits")();
      if (device != model::Device::cuda)
        helper("ranks.backend", "use_gloo")(
            py::module_::import("torch.distributed.distributed_c10d"), remark_);
      rank_.emplace(*job.ranks, models_.finder(), agent_, channel);
      is_bystander_ = rank != job.ranks->failed;
    }
    if (job.purpose != formats::Purpose::census) return;
    owes_footprint_ = true;
    const auto once = [&channel](const formats::Event& event) {
      return py::cpp_function([&channel, event, told = false]() mutable {
        if (!std::exchange(told, true)) channel.send(event);
      });
    };
    helper("program.habits", "watch")(once(formats::ReadFromFolder{}), once(formats::TakesPort{}),
                                      once(formats::StartsPython{}));
    watch_downloads(assignment);
  }

  [[noreturn]] void run(const Program& program) {
    helper("program.ending",
           "end_with")(py::cpp_function([this](const py::object& exception) { end(exception); }));
    end(run_program(program));
  }

 private:
  void watch_downloads(const Assignment& assignment) {
    const std::string draft = assignment.scratch + '/' + system::draft_of_downloads;
    if (assignment.sandbox == nullptr || !std::filesystem::exists(draft)) return;
    const py::cpp_function changed([sandbox = assignment.sandbox] {
      py::list paths;
      for (const auto& path : sandbox->changed()) paths.append(py::bytes(path.string()));
      return paths;
    });
    keep_downloads_ =
        helper("program.downloads", "Downloads")(py::bytes(draft), changed).attr("keep");
  }

  void follow_job() {
    const truth::Unwatched unwatched;
    lookout_.follow_job();
    entries_.follow_job();
    results_.follow_job();
  }

  void on_other_job() override {
    guarded([&] { follow_job(); });
  }

  [[noreturn]] void end(std::optional<py::object> exception) {
    Ended ended;
    int status = 0;
    tracer::stop();
    if (exception) {
      exception = helper("handlers.errors", "behind_exit")(*exception);
      if (catch_) catch_->escaped(*exception);
      const Ending ending = ending_with(*exception);
      status = helper("program.ending", "show")(*exception, ending == Ending::escaped).cast<int>();
      if (status != 0) ended = {ending, describe(*exception), last_error(*exception)};
    }
    if (helper("program.ending", "has_passed_own_check").cast<bool>())
      channel_.send(formats::Observed{.moment = formats::Moment::later, .checked = true});
    guarded([&] { tell_footprint(); });
    guarded([&] { entries_.catch_up(); });
    if (!stopped_ && !scout_.is_out()) guarded([&] { lookout_.on_exit(status == 0); });
    helper("program.ending", "wind_down")();
    guarded([&] { lookout_.after_exit(); });
    const bool linger = rank_ && (status == 0 || ended.ending == Ending::lost_peer);
    end_process(channel_, with_threads(ended), status, linger);
  }

  Ending ending_with(const py::object& exception) {
    if (PyErr_GivenExceptionMatches(exception.ptr(), PyExc_SystemExit) != 0) return Ending::gave_up;
    if (rank_ && rank_->lost_peer(exception)) return Ending::lost_peer;
    // It has been told of the failed rank's OOM, and gives up with it.
    if (is_bystander_ && !helper("handlers.errors", "own_raise")(exception).is_none() &&
        PyErr_GivenExceptionMatches(exception.ptr(), PyExc_AssertionError) == 0) {
      return Ending::gave_up;
    }
    if (!catch_) return Ending::failed;
    if (catch_->is_fault()(exception).cast<bool>()) return Ending::escaped;
    if (!catch_->is_deliberate(exception, agent_.failed_again())) return Ending::failed;
    return lookout_.retried() && !agent_.failed_again() ? Ending::gave_up_later : Ending::gave_up;
  }

  model::LastError last_error(const py::object& exception) const {
    const py::tuple parts = helper("handlers.errors", "last_error")(exception);
    return {text_of(parts[0]), text_of(parts[1]),
            parts[2].cast<bool>() || (catch_ && catch_->is_clients(exception))};
  }

  // Returns the user's own handlers.
  std::vector<model::Handler> tell_footprint() {
    scout_.tell_new_stacks();
    if (!std::exchange(owes_footprint_, false)) return {};
    if (owners_) owners_->look_last();
    if (keep_downloads_) keep_downloads_();
    formats::Footprint footprint{py::str(helper("program.own_files", "hash_of_own_modules")()),
                                 system::private_bytes(home_)};
    for (const py::handle handler : helper("program.own_files", "own_handlers")()) {
      footprint.handlers.push_back(handler_of(handler.cast<py::tuple>()));
    }
    channel_.send(footprint);
    return footprint.handlers;
  }

  // A probe's failure must not reach the program, which would be blamed for it.
  template <typename Work>
  void guarded(const Work& work) {
    const py::gil_scoped_acquire gil;
    try {
      work();
    } catch (const std::exception& error) {
      channel_.send(probes::failure(error.what()));
    }
  }

  void on_fault(std::string_view message) override {
    const py::gil_scoped_acquire gil;
    const truth::Tracker::Pause pause;
    if (tool_ && !agent_.job().hog) tool_->peek(std::this_thread::get_id() == main_thread_);
    guarded([&] { lookout_.on_fault(agent_.fault_truth()); });
    catch_.emplace(
        message,
        [this](const py::object& error) { channel_.send(formats::Raised{describe(error)}); },
        [this](const py::object& error) {
          if (!tool_) return;
          agent_.job().hog ? tool_->ask_for_culprit(error)
                           : tool_->report(error, agent_.job().record_file);
        },
        [this](const model::Handler& handler) {
          guarded([&] { lookout_.on_handler(handler); });
          guarded([&] { entries_.on_handler(handler); });
          guarded([&] { results_.on_handler(handler); });
        });
    results_.on_fault(catch_->is_fault());
  }

  void on_hog(int device_index) override { hog_.plant_soon(device_index); }

  void on_point(const model::PointId& point) override {
    const py::gil_scoped_acquire gil;
    tool_->read_at(point);
  }

  void on_forward(const std::string& root) override {
    guarded([&] {
      lookout_.on_forward(root);
      on_work();
    });
  }

  // The first that follows a handler is the retry.
  void on_work() {
    if (!catch_ || !lookout_.awaits_retry() || catch_->is_beside_work()) return;
    tracer::listen_for_errors({});
    catch_->let_go();
    lookout_.on_retry(catch_->is_fault());
  }

  void on_step(int steps_completed) override {
    if (owners_) guarded([&] { owners_->look(); });
    if (rank_) guarded([&] { rank_->on_step(steps_completed); });
    guarded([&] { entries_.catch_up(); });
    if (!stopped_ && agent_.is_in_view()) guarded([&] { lookout_.on_step(steps_completed); });
  }

  void on_gradients() override {
    results_.on_gradients();
    if (owners_) guarded([&] { owners_->look(); });
    guarded([&] { lookout_.on_gradients(); });
  }

  void model_called() override {
    if (keep_downloads_ && !std::exchange(has_called_model_, true)) guarded(keep_downloads_);
    guarded([&] { lookout_.on_model_call(); });
    results_.model_called();
  }

  void model_ended(const py::list& arguments, py::handle outcome) override {
    if (owners_) guarded([&] { owners_->model_ended(arguments); });
    guarded([&] { results_.model_ended(arguments, outcome); });
  }

  int optimizers() override {
    const py::gil_scoped_acquire gil;
    return helper("probes.inventory", "count_optimizers")().cast<int>();
  }

  bool awaits_result() override {
    const py::gil_scoped_acquire gil;
    return results_.awaits();
  }

  void on_new_stacks() override {
    guarded([&] { scout_.tell_new_stacks(); });
  }

  void begin_scouting(Ending ending) override {
    const py::gil_scoped_acquire gil;
    std::vector<model::Handler> own;
    guarded([&] { own = tell_footprint(); });
    channel_.send(Ended{ending});
    scout_.set_out(own);
  }

  void stop(const Ended& ended) override {
    const py::gil_scoped_acquire gil;
    guarded([&] { tell_footprint(); });
    if (!rank_ || ended.ending == Ending::broke) end_process(channel_, with_threads(ended));
    if (!std::exchange(stopped_, true)) channel_.send(with_threads(ended));
  }

  // A program whose thread died of the fault did not recover, whatever its main thread did.
  [[nodiscard]] Ended with_threads(const Ended& ended) const {
    const bool went_on = ended.ending != Ending::broke && !ended.error;
    return went_on && catch_ && catch_->ended_a_thread() ? Ended{Ending::escaped} : ended;
  }

  std::filesystem::path home_;  // of its private files
  Channel& channel_;
  py::object remark_;
  py::object keep_downloads_;  // null unless that is wanted
  std::thread::id main_thread_ = std::this_thread::get_id();
  std::unique_ptr<ToolHost> tool_;
  std::optional<CatchWatch> catch_;
  truth::python::Models models_;
  truth::python::StackReader reader_;
  Agent agent_;
  probes::Lookout lookout_;
  EntryWatch entries_;
  ResultWatch results_;
  Scout scout_;
  Hog hog_;
  std::optional<Owners> owners_;
  truth::python::CallWatch calls_;
  std::optional<RankWatch> rank_;
  bool is_bystander_ = false;  // a rank other than the failed one
  bool has_called_model_ = false;
  bool stopped_ = false;
  bool owes_footprint_ = false;
};

}  // namespace

void end_process(Channel& channel, const Ended& ended, int status, bool linger) {
  const py::gil_scoped_acquire gil;
  helper("program.ending", "flush")();
  std::fflush(nullptr);
  channel.send(ended);
  if (linger) RankWatch::linger();
  end_job(status, ended.ending == Ending::finished);
}

void host_program(const Hosting& hosting, const Program& program) {
  // Never destroyed: the program's threads may run until the process ends.
  (new ProgramHost(hosting.job, hosting.device, hosting.channel, hosting.trunk, hosting.rank,
                   hosting.assignment, hosting.is_seeded))
      ->run(program);
}

}  // namespace oomfuzz::agent
