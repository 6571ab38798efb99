"""What is different for a program that is one rank of a distributed job."""

import os
import re
import sys
import threading
from collections.abc import Iterable
from traceback import walk_stack, walk_tb  # type: ignore[attr-defined]
from types import FrameType
from typing import Any

import torch
from torch._C._distributed_c10d import PrefixStore, Store, TCPStore, Work
from torch.distributed import distributed_c10d

from oomfuzz_agent.handlers.frames import is_users
from oomfuzz_agent.program.builtins import replace

_LOST_PEER = re.compile(r"(?s)gloo.*(Connection (closed|reset) by peer|Broken pipe|Socket closed)")


def keep_to_own_port() -> None:
    """A port that the program names would be shared with the trials beside this one."""
    address = {name: os.environ[name] for name in ("MASTER_ADDR", "MASTER_PORT")}
    rendezvous = distributed_c10d.rendezvous  # type: ignore[attr-defined]

    def at_own_port(url: str, *arguments: Any, **options: Any) -> Any:
        os.environ.update(address)
        return rendezvous("env://" if url.startswith("tcp:") else url, *arguments, **options)

    def part_of_own_store(host_name: str, port: int, *arguments: Any, **options: Any) -> Store:
        if port == 0:
            return TCPStore(host_name, port, *arguments, **options)
        own = TCPStore(address["MASTER_ADDR"], int(address["MASTER_PORT"]), is_master=False)
        return PrefixStore(f"port {port}", own)

    distributed_c10d.rendezvous = at_own_port  # type: ignore[attr-defined]
    replace(torch.distributed, "TCPStore", part_of_own_store)


def _line(innermost_first: Iterable[tuple[FrameType, int]]) -> str:
    places = ((frame.f_code.co_filename, line) for frame, line in innermost_first)
    return next((f"{file}:{line}" for file, line in places if is_users(file)), "")


def show_waits() -> None:
    """Gives each wait for a send or a receive a frame, which `main_thread` can see."""
    real = Work.wait

    def wait(*arguments: Any, **options: Any) -> Any:
        return real(*arguments, **options)

    Work.wait = wait  # type: ignore[method-assign]


def main_thread() -> tuple[str, bool]:
    """The program's own innermost line, or "" once it has ended; whether it may be in a wait."""
    frame = sys._current_frames().get(threading.main_thread().ident or 0)
    if frame is None:
        return "", False
    waiters = __file__, distributed_c10d.__file__, torch.futures.__file__
    return _line(walk_stack(frame)), frame.f_code.co_filename in waiters


def line_of_lost_peer(error: BaseException) -> str | None:
    if not any(isinstance(text, str) and _LOST_PEER.search(text) for text in error.args):
        return None
    return _line(reversed(list(walk_tb(error.__traceback__))))
