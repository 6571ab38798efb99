"""Reads what the program has written, without running any code from it."""

import contextlib
import hashlib
import io
import json
import pickle
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from oomfuzz_agent.probes.inventory import instances, unseen
from oomfuzz_agent.probes.leaves import Leaf, Line, leaves_of
from oomfuzz_agent.probes.printed import words_and_numbers

_LARGEST_TEXT = 16 << 20


class _Inert:
    """Stands for whatever class or function a pickle names."""

    def __init__(self, *arguments: object) -> None: ...
    def __setstate__(self, state: object) -> None: ...


class _DataOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        raise pickle.UnpicklingError(name)


def _checkpoint(path: Path) -> Any:
    names = torch.serialization.get_unsafe_globals_in_checkpoint(path)
    stubs: list[Any] = [(type("Inert", (_Inert,), {}), name) for name in names]
    with torch.serialization.safe_globals(stubs):
        return torch.load(path, map_location="cpu", weights_only=True)


def _safetensors(path: Path) -> Any:
    return sys.modules["safetensors.torch"].load_file(path)


def _arrays(path: Path) -> Any:
    loaded = sys.modules["numpy"].load(path, allow_pickle=False)
    return dict(loaded) if hasattr(loaded, "files") else loaded


def _picture(path: Path) -> Any:
    return sys.modules["PIL.Image"].open(path).copy()


def _text(path: Path) -> str:
    if path.stat().st_size > _LARGEST_TEXT:
        raise ValueError("too long")
    return path.read_text(encoding="utf-8")


def _lines(path: Path) -> Any:
    lines = _text(path).splitlines()
    return {"lines": [Line(line) for line in lines], **words_and_numbers(lines)}


# The libraries are those that the program has imported, and may have written the file with.
_READERS: tuple[Callable[[Path], Any], ...] = (
    _checkpoint,
    _safetensors,
    _arrays,
    _picture,
    lambda path: json.loads(_text(path)),
    _lines,
    lambda path: _DataOnly(io.BytesIO(path.read_bytes())).load(),
)


def before_removals(notify: Callable[[], None]) -> None:
    """A program may keep its files in a folder that it removes before it ends."""
    sys.addaudithook(lambda event, _: notify() if event == "shutil.rmtree" else None)


def flush_open_files() -> None:
    """Python would as it ends."""
    for file in instances(io.TextIOWrapper, io.BufferedWriter):
        with contextlib.suppress(OSError, ValueError):
            file.flush()


def read(name: str) -> tuple[bool, list[Leaf]]:
    """Whether it could be read, and its leaves; otherwise a hash of it."""
    path = Path(name)
    for reader in _READERS:
        with contextlib.suppress(Exception), unseen(), warnings.catch_warnings(action="ignore"):
            return True, leaves_of([("", reader(path))])
    with path.open("rb") as file:
        return False, leaves_of([("", Line(hashlib.file_digest(file, "sha256").hexdigest()))])
