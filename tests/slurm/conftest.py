"""A Slurm of one node, on loopback, with its own munge, ports and folders."""

import getpass
import os
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from running import ENVIRONMENT, run

PATH = f"{ENVIRONMENT['PATH']}:/usr/sbin"
CONFIGURATION = """\
ClusterName=oomfuzz
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/munge
# A requeued job waits for its credential to expire.
AuthInfo=socket={folder}/munge.socket,cred_expire=5
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
KillWait=10
NodeName=node NodeHostname=localhost NodeAddr=127.0.0.1 CPUs=2
PartitionName=all Nodes=node Default=YES State=UP
"""


class Cluster:
    def __init__(self, folder):
        self.folder = folder
        # Without the variables of a real cluster in which the tests may be running.
        own = {k: v for k, v in ENVIRONMENT.items() if not k.startswith(("SLURM_", "SBATCH_"))}
        self.environment = {**own, "PATH": PATH, "SLURM_CONF": str(folder / "slurm.conf")}

    def run(self, *words, status=0, **options):
        return run(list(map(str, words)), status, env=self.environment, **options)

    def until(self, condition, what, seconds=300, pause=0.2):
        deadline = time.monotonic() + seconds
        while not (value := condition()):
            if time.monotonic() > deadline:
                logs = (log.read_text()[-2000:] for log in self.folder.glob("*.log"))
                pytest.fail("\n".join([f"Gave up waiting for {what}.", *logs]))
            time.sleep(pause)
        return value

    def drain(self):
        self.until(lambda: not self.run("squeue", "--noheader").out, "the queue to empty")

    def job(self, job):
        words = self.run("scontrol", "--oneliner", "show", "job", job).out.split()
        return dict(word.split("=", 1) for word in words if "=" in word)

    def cancel_all(self):
        self.run("scancel", "--partition=all")
        self.drain()

    def start(self, stack, *words):
        with open(self.folder / f"{words[0]}.log", "w") as log:
            daemon = subprocess.Popen(
                words, env=self.environment, cwd=self.folder, stdout=log, stderr=log
            )
        stack.callback(stop, daemon)


def stop(daemon):
    daemon.terminate()
    try:
        daemon.wait(20)
    except subprocess.TimeoutExpired:
        daemon.kill()
        daemon.wait()


def free_ports():
    with socket.socket() as first, socket.socket() as second:
        for each in first, second:
            each.bind(("127.0.0.1", 0))
        return first.getsockname()[1], second.getsockname()[1]


@pytest.fixture(scope="session")
def daemons():
    if not all(
        shutil.which(name, path=PATH) for name in ("munged", "slurmctld", "slurmd", "sbatch")
    ):
        pytest.skip("apt-get install --no-install-recommends slurmctld slurmd slurm-client munge")
    with ExitStack() as stack:
        # Not under pytest's folder: a socket's path must be short, and munged wants it reachable.
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="slurm-")))
        folder.chmod(0o755)
        for name in "state", "spool":
            (folder / name).mkdir()
        (folder / "munge.key").touch(0o600)
        (folder / "munge.key").write_bytes(os.urandom(128))
        (folder / "slurm.conf").write_text(
            CONFIGURATION.format(folder=folder, ports=free_ports(), user=getpass.getuser())
        )
        cluster = Cluster(folder)
        files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed")]
        cluster.start(stack, "munged", "--foreground", f"--socket={folder}/munge.socket", *files)
        cluster.until((folder / "munge.socket").exists, "munged", 30)
        cluster.start(stack, "slurmctld", "-D")
        cluster.start(stack, "slurmd", "-D", "-N", "node")
        state = "sinfo", "--noheader", "--format=%T"
        cluster.until(lambda: cluster.run(*state, status=(0, 1)).out == "idle\n", "the node", 60)
        yield cluster


@pytest.fixture
def cluster(daemons):
    yield daemons
    daemons.cancel_all()
