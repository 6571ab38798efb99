"""A report as frozen objects. docs/reports.md says what each field means.

A field with a default is one that some reports of format 1 lack.
"""

from dataclasses import dataclass, field
from typing import Literal

Device = Literal["cuda", "vgpu", "cpu"]
Values = Literal["all", "small", "none"]
Allocator = Literal["native", "expandable_segments", "cudaMallocAsync"]
Fault = Literal[
    "once", "persistent", "pressure", "deferred", "driver", "none", "repeated", "hog", "late"
]
Hog = Literal["tensor", "cache", "graph", "fragmentation", "neighbour"]
ErrorShape = Literal[
    "cuda",
    "cuda-async",
    "cuda-runtime",
    "cublas",
    "cudnn",
    "cpu",
    "cuda-driver",
    "cudnn-find",
    "cudnn-unsupported",
]
Phase = Literal["setup", "forward", "backward", "optimizer_step", "zero_grad", "other"]
Activity = Literal[
    "op",
    "tensor_hook",
    "module_hook",
    "node_hook",
    "accumulate_grad",
    "recompute",
    "ddp_bucket",
    "unshard",
    "grad_reduce",
    "compile",
]
Thread = Literal["main", "autograd", "other"]
Outcome = Literal["raised", "recovered", "other_error", "crashed", "hung", "absorbed"]
Verdict = Literal["exact", "near", "wrong", "silent", "tool_error"]
RunVerdict = Literal[
    "incomplete", "failed", "nothing_tested", "done", "not_judged", "no_handler", "passed"
]
HandlerStatus = Literal["failed", "not_judged", "passed", "not_reached"]
Aspect = Literal["updates", "context", "memory", "ranks", "ending", "check", "results", "files"]
Role = Literal["planned", "reference", "repeat", "added"]
Standing = Literal["finished", "failed", "waiting", "running"]
Severity = Literal["error", "note"]
Kind = Literal[
    "misattribution",
    "silent_tool",
    "tool_error",
    "observer_effect",
    "round_trip",
    "wrong_state",
    "secondary_error",
    "leak",
    "stale_context",
    "unrecognised_error",
    "swallowed",
    "no_progress",
    "rank_divergence",
    "hang",
    "crash",
    "wrong_result",
]


@dataclass(frozen=True, kw_only=True, slots=True)
class Fused:
    """One of the pieces of the program that a compiler has made into one kernel."""

    module: str | None
    source: str | None


@dataclass(frozen=True, kw_only=True, slots=True)
class Truth:
    """Where the program was at an allocation: see docs/truth.md."""

    phase: Phase
    module: str | None
    root: str | None
    activity: Activity
    op: str | None
    node: str | None
    source: str | None
    step: int
    micro_batch: int
    thread: Thread
    device_index: int | None
    rank: int | None = None
    fused: tuple[Fused, ...] = ()


@dataclass(frozen=True, kw_only=True, slots=True)
class Target:
    """How a point is found again in another run."""

    site: str
    occurrence: int


@dataclass(frozen=True, kw_only=True, slots=True)
class Point(Target):
    """One allocation of the census."""

    nth: int
    bytes: int
    truth: Truth
    leaf_before: str | None
    leaf_after: str | None
    freed_after: int | None
    freed_in_step: int | None
    call: str | None
    surfaces_in: Phase | None


@dataclass(frozen=True, kw_only=True, slots=True)
class Culprit:
    """Who took the memory, under a hog. A tool may give any part."""

    kind: Hog | None
    module: str | None
    source: str | None


@dataclass(frozen=True, kw_only=True, slots=True)
class Answer:
    """What a tool said. A field that it left out is None."""

    raw: str | None
    module_aliases: tuple[str, ...]
    culprit: Culprit | None = None
    phase: str | None = None
    module: str | None = None
    root: str | None = None
    activity: str | None = None
    op: str | None = None
    node: str | None = None
    source: str | None = None
    step: int | None = None
    micro_batch: int | None = None
    thread: str | None = None
    device_index: int | None = None
    rank: int | None = None


@dataclass(frozen=True, kw_only=True, slots=True)
class Attribution(Answer):
    """A tool's answer to a fault, and how it was judged."""

    verdict: Verdict
    failure: str | None
    asked: bool
    attached: bool
    caught_on_failing_thread: bool
    on_failing_thread: Answer | None
    on_witness_thread: Answer | None
    reloaded: Answer | None
    diagnosis: str | None


@dataclass(frozen=True, kw_only=True, slots=True)
class Reading(Answer):
    """What a tool said at a point of a dry run."""

    tool: str
    nth: int
    verdict: Verdict


@dataclass(frozen=True, kw_only=True, slots=True)
class Handler:
    """The `try` or `with` that dealt with the error."""

    id: str
    file: str
    line: int
    clause: str


@dataclass(frozen=True, kw_only=True, slots=True)
class Rewind:
    handler: Handler
    first: int
    steps: int | None


@dataclass(frozen=True, kw_only=True, slots=True)
class Error:
    type: str
    message: str


@dataclass(frozen=True, kw_only=True, slots=True)
class Rank:
    """Where one process of a distributed job stood when its trial ended."""

    rank: int
    standing: Standing
    pending: str | None
    line: str | None
    collectives: int
    steps: int


@dataclass(frozen=True, kw_only=True, slots=True)
class Trial:
    """One run of the program with one fault."""

    nth: int | None
    fault: Fault
    error_shape: ErrorShape
    tool: str | None
    rank: int
    rewind: Rewind | None
    fired: bool
    bytes: int | None
    site: str | None
    occurrence: int | None
    truth: Truth | None
    surfaced: Truth | None
    operators: tuple[str, ...]
    leaf_before: str | None
    outcome: Outcome | None
    handler: Handler | None
    error: Error | None
    signal: str | None
    output: str | None
    attribution: Attribution | None
    round: int
    seconds: float
    ranks: tuple[Rank, ...] = ()
    repeat: bool = False
    role: Role = "planned"
    culprit: Culprit | None = None


@dataclass(frozen=True, kw_only=True, slots=True)
class FindingKey:
    kind: Kind
    tool: str | None
    cause: str
    phase: Phase | None
    handler: str | None


@dataclass(frozen=True, kw_only=True, slots=True)
class Finding(FindingKey):
    """What went wrong in a group of trials. `replay` shows it from the first of them."""

    severity: Severity
    known: bool
    count: int
    message: str
    replay: str
    trials: tuple[Trial, ...] = field(repr=False)
    extent: tuple[str, ...] = ()
    beyond_baseline: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True, slots=True)
class KnownFinding(FindingKey):
    """An entry of a baseline."""

    scenario: str | None
    script: str
    device: Device
    severity: Severity
    fault: Fault
    error_shape: ErrorShape
    points: tuple[Target, ...] = field(repr=False)
    rank: int | None = None
    extent: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True, slots=True)
class Tool:
    name: str
    version: str | None
    fields: tuple[str, ...]
    unavailable: str | None
    saves: bool
    reads_along: bool
    fixed: tuple[str, ...]
    names_culprits: bool = False


@dataclass(frozen=True, kw_only=True, slots=True)
class Excerpt:
    """The source of a handler. Each line has its number in front."""

    clause: str
    lines: tuple[str, ...]


@dataclass(frozen=True, kw_only=True, slots=True)
class Forks:
    at_point: int
    earlier: int
    at_start: int


@dataclass(frozen=True, kw_only=True, slots=True)
class Shard:
    index: int
    count: int


@dataclass(frozen=True, kw_only=True, slots=True)
class Invocation:
    """A replay is `head`, the options that choose one trial, and `tail`."""

    head: str
    tail: str
    names_error: bool


@dataclass(frozen=True, kw_only=True, slots=True)
class Coverage:
    """One row of the table of handlers. All counts are of points."""

    id: str
    file: str
    line: int
    status: HandlerStatus
    points: int
    tried: int
    judged: int
    outcomes: dict[str, int] = field(hash=False)
    compared: tuple[Aspect, ...]
    why: str | None


@dataclass(frozen=True, kw_only=True, slots=True)
class Gap:
    """Planned trials, by their places among those of the run, and a replay of the first."""

    trials: tuple[int, ...]
    replay: str


@dataclass(frozen=True, kw_only=True, slots=True)
class Survival:
    """Whether the program survived every OOM. One that propagates is a failure here."""

    survives: bool = False
    handled: bool = False
    escaped: Gap | None = None
    missed: Gap | None = None


@dataclass(frozen=True, kw_only=True, slots=True)
class Run:
    """The sweep of one program."""

    program: str
    script: str
    scenario: str | None
    device: Device
    gpu: str | None
    values: Values
    allocator: Allocator | None
    capacity: int | None
    reserve: int
    neighbour: int
    neighbour_step: int
    torch: str
    fault: Fault
    dry_run: bool
    strict: bool
    complete: bool
    narrowed: bool
    thinned: bool
    steps: int
    ran_out: bool
    tools: tuple[Tool, ...]
    notes: tuple[str, ...]
    problem: str | None
    selected: int
    planned: tuple[int, ...] = field(repr=False)
    merged: tuple[str, ...]
    forks: Forks
    readings: tuple[Reading, ...] = field(repr=False)
    gone: tuple[KnownFinding, ...]
    rank: int | None = None
    ranks: int = 0
    unjudged: int = 0
    verdict: RunVerdict = "incomplete"
    handlers: tuple[Coverage, ...] = ()
    survival: Survival = field(default_factory=Survival, repr=False)
    require_judged: bool = False
    out_of_time: bool = False
    adds_faults: bool = False
    compile: Literal["keep", "eager"] = "eager"
    process: str | None = None
    test: str | None = None
    left_out: int = 0
    context: int | None = None
    excerpts: tuple[Excerpt, ...] = field(default=(), repr=False)
    shard: Shard | None = None
    invocation: Invocation | None = field(default=None, repr=False)
    points: tuple[Point, ...] = field(repr=False)
    trials: tuple[Trial, ...] = field(repr=False)
    findings: tuple[Finding, ...]


@dataclass(frozen=True, kw_only=True, slots=True)
class Report:
    """`points`, `trials` and `findings` are those of all the runs. It is true for status 0."""

    status: int  # the command's exit status
    text: str = field(repr=False)  # what the command printed
    format: int
    verdict: RunVerdict = "incomplete"
    device: Device
    values: Values
    torch: str
    complete: bool
    runs: tuple[Run, ...] = field(repr=False)
    points: tuple[Point, ...] = field(repr=False)
    trials: tuple[Trial, ...] = field(repr=False)
    findings: tuple[Finding, ...]

    @property
    def passed(self) -> bool:
        """Whether the status is 0. `verdict` says how much that is worth."""
        return self.status == 0

    def __bool__(self) -> bool:
        return self.passed
