"""Where the compiled parts are: under the prefix that this package was installed or built in."""

import os
import sys
from pathlib import Path


def prefix() -> Path:
    # Links are not followed: in a build tree this package is one.
    for folder in Path(__file__).absolute().parents:
        if (folder / "lib/oomfuzz/oomfuzz-worker").exists():
            return folder
    raise FileNotFoundError(
        f"oomfuzz's compiled parts are in no folder above {Path(__file__).parent}. "
        "Install it with: pip install --no-build-isolation /path/to/oomfuzz"
    )


def _program() -> Path:
    """In a wheel, bin/oomfuzz is `main` below."""
    from_wheel = prefix() / "libexec/oomfuzz"
    return from_wheel if from_wheel.exists() else prefix() / "bin/oomfuzz"


def command() -> Path:
    return Path(os.environ.get("OOMFUZZ_COMMAND") or _program())


def environment() -> dict[str, str]:
    """In which the command runs programs with this Python."""
    return {**os.environ, "OOMFUZZ_PYTHON": sys.executable}


def main() -> None:
    os.execve(_program(), ["oomfuzz", *sys.argv[1:]], environment())
