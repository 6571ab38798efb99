"""Things that a program does which the report must mention, or the harness allow for."""

import contextlib
import os
import re
import shutil
import sys
from collections.abc import Callable
from multiprocessing.process import BaseProcess
from typing import Any

import torch

from oomfuzz_agent.command.looking import has_local_socket, is_loader_worker
from oomfuzz_agent.program.builtins import replace

Notify = Callable[[], None]
Remark = Callable[[str], None]


def _reads_from_folder(event: str, arguments: tuple[Any, ...]) -> bool:
    path = arguments[0]
    if not isinstance(path, str | bytes | os.PathLike) or os.path.isabs(path):
        return False
    writes = event == "open" and arguments[2] & os.O_ACCMODE == os.O_WRONLY
    return not writes and os.path.exists(path)


def _may_start_python(words: object) -> bool:
    first = os.fsdecode(words[0]) if isinstance(words, list | tuple) and words else ""
    if re.search(r"python|torchrun|\.py\b", str(words)):
        return True
    with contextlib.suppress(OSError), open(shutil.which(first) or "", "rb") as file:
        return file.read(2) == b"#!"
    return False


def watch(on_read: Notify, on_port: Notify, on_python: Notify) -> None:
    """Notifies if the program reads from its working folder, takes a port that it has chosen
    itself, or starts a process that may be Python and is no loader's worker.
    """
    readers = {"open", "os.listdir", "os.scandir"}
    starters = {"subprocess.Popen", "os.exec", "os.posix_spawn", "os.system"}

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event in readers and _reads_from_folder(event, arguments):
            on_read()
        elif event == "socket.bind" and isinstance(arguments[1], tuple) and arguments[1][1] != 0:
            on_port()
        elif event in starters and _may_start_python(arguments[:2][-1]):
            on_python()

    def start(process: BaseProcess) -> None:
        if not is_loader_worker(process):
            on_python()
        real_start(process)

    if has_local_socket():  # from a fixture
        on_port()
    sys.addaudithook(audit)
    real_start = BaseProcess.start
    BaseProcess.start = start  # type: ignore[assignment,method-assign]


def after_own_tracing(notify: Notify) -> None:
    """Debuggers set a trace function and take it away again as they are imported."""
    real = sys.settrace

    def settrace(function: Any) -> None:
        real(function)
        if function is None:
            notify()

    replace(sys, "settrace", settrace)


def check_root(root: torch.nn.Module, remark: Remark) -> None:
    for module in root.modules():
        if isinstance(module, torch.jit.ScriptModule | torch.nn.DataParallel):
            kind = "DataParallel's replicas" if hasattr(module, "device_ids") else "TorchScript"
            remark(f"The truth cannot name the modules inside {kind}; doubt a wrong module there.")
