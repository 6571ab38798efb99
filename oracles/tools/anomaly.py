"""Autograd's anomaly mode, which warns with the forward traceback of a node that fails."""

import re
import warnings
from itertools import takewhile
from typing import Any

import _stacks
import torch
import torch.utils.checkpoint
from _stacks import Answer, Frame

FIELDS = ("phase", "node", "source")
VERSION = torch.__version__
ONLY_AFTER_FAILURE = True

_HEADING = "Error detected in "
_INDUCED = "Previous calculation was induced by"
_FRAME = re.compile(r'^  File "(.+)", line (\d+), in (.+)$', re.MULTILINE)

_shown: list[str] = []


def start() -> None:
    show = warnings.showwarning

    def keep_and_show(message: Warning | str, *details: Any, **named: Any) -> None:
        if str(message).lstrip().startswith((_HEADING, _INDUCED)):
            _shown.append(str(message))
        show(message, *details, **named)

    warnings.showwarning = keep_and_show
    # The NaN check has no bearing on an OOM. It allocates, and rejects a GradScaler's overflows.
    torch.autograd.set_detect_anomaly(True, check_nan=False)


def attach(model: object) -> None:
    pass


def _forward_line(warning: str) -> Frame | None:
    """None if a backward made the node; the next warning then tells which node induced it."""
    stack = [Frame(file, int(line), function) for file, line, function in _FRAME.findall(warning)]
    for depth, frame in reversed(list(enumerate(stack))):
        if frame.within("utils/checkpoint.py") and frame.function == "backward":
            return _stacks.user_frame(stack[depth:])
    return _stacks.user_frame(stack) if "source" in _stacks.read(stack) else None


def report(error: BaseException) -> Answer | None:
    if not _shown:
        return None
    first, *later = _shown  # where backward calls nest, the innermost warns first
    node = first.removeprefix(_HEADING).partition(". ")[0]
    answer = {"raw": _HEADING + node, "phase": "backward", "node": node}
    # The traceback itself shows a recomputation, whose line is not that of the node.
    entry = error.__traceback__
    while entry is not None:
        if (
            entry.tb_frame.f_code.co_filename == torch.utils.checkpoint.__file__
            and entry.tb_frame.f_code.co_name in ("backward", "recompute_fn")
        ):
            return answer
        entry = entry.tb_next
    chain = [first, *takewhile(lambda warning: _INDUCED in warning, later)]
    if frame := next(filter(None, map(_forward_line, chain)), None):
        answer["raw"] += f", forward call at {frame}"
        answer["source"] = f"{frame.file}:{frame.line}"
    return answer
