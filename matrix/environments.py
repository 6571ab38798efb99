"""Makes an environment for a PyTorch version, and installs this checkout in it."""

import shlex
import subprocess
from pathlib import Path

from matrix.cells import SOURCE, pins

BUILD_TOOLS = ("scikit-build-core", "cmake", "ninja")
FRAMEWORKS = ("accelerate", "lightning", "toma", "transformers")
DESCRIBE_TORCH = "import torch; print(torch.__version__, torch.version.cuda)"


class InstallError(Exception):
    """Names the step that failed. Its output is in the log."""


def install(version: str, environment: Path, base_python: str, log: Path) -> Path:
    """Returns the installed command.

    An environment that exists is reused, but every step runs again: the checkout or the newest
    PyTorch may have changed, and a step with nothing to do is quick.
    """
    log.write_text("")
    python = environment / "bin/python"

    def step(*words: str | Path, capture: bool = False) -> str:
        line = shlex.join(map(str, words))
        with log.open("a") as output:
            print(f"$ {line}", file=output, flush=True)
            try:
                stdout = subprocess.PIPE if capture else output
                done = subprocess.run(words, stdout=stdout, stderr=output, text=True, check=True)
            except (OSError, subprocess.CalledProcessError) as error:
                print(error, file=output)
                raise InstallError(f"the installation failed at: {line}") from error
        return done.stdout or ""

    def pip(*words: str | Path) -> None:
        step(python, "-m", "pip", "install", *words)

    def pinned(*names: str) -> list[str]:
        return [f"{name}=={pins()[name]}" for name in names]

    if not (python.exists() and (environment / "bin/pip").exists()):
        step(base_python, "-m", "venv", environment)
    if version == "pinned":
        pip("--no-deps", "--requirement", SOURCE / "requirements.txt")
    else:
        torch = "torch" if version == "newest" else f"torch=={version}.*"
        pip("--upgrade", torch, "torchvision", "psutil", *pinned(*FRAMEWORKS))
        pip("--no-deps", *pinned("traceml-ai"))

    release, cuda = step(python, "-c", DESCRIBE_TORCH, capture=True).split()
    if cuda == "None":
        raise InstallError(f"PyTorch {release} has no CUDA, which every cell needs")
    # Before CUDA 13 there is no such wheel, and the build looks for a toolkit.
    headers = [f"nvidia-cuda-crt=={cuda}.*"] if int(cuda.split(".")[0]) >= 13 else []
    pip(*BUILD_TOOLS, *headers)
    # A lasting folder makes the next build incremental, and gives ccache the same paths.
    build = environment / "build" / release
    pip("--no-build-isolation", "--no-deps", f"--config-settings=build-dir={build}", SOURCE)
    return environment / "bin/oomfuzz"
