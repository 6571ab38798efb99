"""The axes of the matrix, and how its cells are shared among CI jobs."""

from dataclasses import dataclass
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[1]

VERSIONS = ("2.11", "pinned", "newest")
ARCHITECTURES = ("sm_75", "sm_80", "sm_86", "sm_89", "sm_90", "sm_100")
ALLOCATORS = ("native", "expandable_segments", "cudaMallocAsync")
# The autograd thread, attention and autocast (which depend on the architecture), a handler, and an
# OOM that arises by itself.
SCENARIOS = ("backward_hook", "transformer", "amp", "retry_backward", "shared_gpu")

REAL = "cuda:"
HOSTED_RUNNER = "ubuntu-24.04"


@dataclass(frozen=True)
class Cell:
    """`gpu` is an architecture for vgpu, or `cuda:LABEL` for the real card of a machine."""

    torch: str
    gpu: str
    allocator: str

    @property
    def name(self) -> str:
        # An artifact's paths may hold no colon.
        return f"{self.torch}-{self.gpu.replace(':', '-')}-{self.allocator}"

    @property
    def device(self) -> str:
        return "cuda" if self.gpu.startswith(REAL) else "vgpu"

    def options(self) -> list[str]:
        card = ["--gpu", self.gpu] if self.device == "vgpu" else []
        return ["--device", self.device, *card, "--allocator", self.allocator]


def pins() -> dict[str, str]:
    lines = (SOURCE / "requirements.txt").read_text().splitlines()
    return dict(line.split("==") for line in lines if "==" in line and not line.startswith("#"))


def is_version(wanted: str, actual: str) -> bool:
    """Whether `actual`, such as 2.11.0+cu130, belongs in the column `wanted`."""
    if wanted == "newest":
        return True
    numbers = (pins()["torch"] if wanted == "pinned" else wanted).split(".")
    return actual.partition("+")[0].split(".")[: len(numbers)] == numbers


def jobs(cells: list[Cell]) -> list[dict[str, str | list[str]]]:
    """One job for each machine and PyTorch version, since a build costs more than its cells."""
    groups: dict[tuple[str, str | None], list[str]] = {}
    for cell in cells:
        label = cell.gpu.removeprefix(REAL) if cell.device == "cuda" else None
        groups.setdefault((cell.torch, label), []).append(cell.gpu)
    return [
        {
            "name": f"{torch}-cuda-{label}" if label else f"{torch}-vgpu",
            "runner": ["self-hosted", label] if label else [HOSTED_RUNNER],
            "torch": torch,
            "gpu": ",".join(dict.fromkeys(gpus)),
        }
        for (torch, label), gpus in groups.items()
    ]
