#include "harness/sweep/exec.h"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "harness/process/descendants.h"

namespace oomfuzz::sweep {

int exec_program(const Launch& launch) {
  sigset_t watched;
  sigset_t before;
  sigemptyset(&watched);
  for (const int signal : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2}) {
    sigaddset(&watched, signal);
  }
  sigprocmask(SIG_BLOCK, &watched, &before);

  const process::Descendants descendants;
  const pid_t parent = getpid();
  const pid_t child = start_worker(launch, "exec", [&] {
    process::die_with(parent);
    sigprocmask(SIG_SETMASK, &before, nullptr);
  });
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    siginfo_t info{};
    const int signal = sigwaitinfo(&watched, &info);
    // The terminal sends its signals to the whole group, so the program has those already.
    if (signal > 0 && signal != SIGCHLD && info.si_code != SI_KERNEL) kill(child, signal);
  }
  return status;
}

}  // namespace oomfuzz::sweep
