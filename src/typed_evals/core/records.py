"""What a run leaves behind, as plain data. Renderers, statistics and the store read only these.

They are msgspec structs because a run makes several for each case: building and encoding them is most of its cost.
Fields are part of the report format, so a new one needs a default.
"""

from collections.abc import Iterable, Iterator
from typing import Any, Generic, Literal

from msgspec import Struct
from typing_extensions import TypeVar

from typed_evals.core.missing import MISSING

InputsT_co = TypeVar("InputsT_co", default=Any, covariant=True)
OutputT_co = TypeVar("OutputT_co", default=Any, covariant=True)
MetadataT_co = TypeVar("MetadataT_co", default=Any, covariant=True)

Status = Literal["passed", "failed", "error", "unchecked", "not_run"]
CheckStatus = Literal["passed", "failed", "error", "unchecked", "not_run", "skipped"]
FailureKind = Literal["format", "meaning", "unknown"]
ErrorSource = Literal["provider", "task", "evaluator"]


class Record(Struct, frozen=True, omit_defaults=True, repr_omit_defaults=True, gc=False):
    """Records never take part in a reference cycle, so the collector need not visit them."""


def _add_known(first: Any, second: Any) -> Any:
    return second if first is None else first if second is None else first + second


class Usage(Record, frozen=True):
    """Tokens and dollars. `None` is unknown, which is not zero."""

    requests: int = 0
    """Requests sent, retries included."""
    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_read_tokens: int | None = None
    reasoning_tokens: int | None = None
    cost: float | None = None
    cache_hits: int = 0
    unpriced: int = 0
    """Answered calls whose cost is unknown; above zero, `cost` is only a lower bound."""

    @property
    def total_tokens(self) -> int | None:
        total: int | None = _add_known(self.input_tokens, self.output_tokens)
        return total

    def __add__(self, other: "Usage") -> "Usage":
        if other is NO_USAGE:
            return self
        return Usage(*(_add_known(getattr(self, name), getattr(other, name)) for name in self.__struct_fields__))


NO_USAGE = Usage()
_CACHE_HIT = Usage(cache_hits=1)


class ToolCall(Record, frozen=True):
    name: str
    arguments: Any = None
    """Parsed JSON, or the text as it came when it was not valid JSON."""
    id: str | None = None


class ModelCall(Record, frozen=True):
    """One call of a model, with all its retries."""

    model: str
    """The model that answered, or the one that was asked when none did."""
    usage: Usage = NO_USAGE
    """For a cache hit, the usage recorded with the reply."""
    latency: float = 0.0
    """Seconds of the request that answered, without queueing and retries."""
    finish_reason: str | None = None
    truncated: bool = False
    cached: bool = False
    failed: bool = False
    tool_calls: tuple[ToolCall, ...] = ()
    reasoning: str | None = None
    had_tools: bool = False
    """Whether the request offered the model any."""


def spend_of(calls: Iterable[ModelCall]) -> Usage:
    """What these calls cost now: a cache hit adds nothing."""
    return sum((_CACHE_HIT if call.cached else call.usage for call in calls), NO_USAGE)


class Mismatch(Record, frozen=True):
    """One place where an output differs from what was required."""

    path: str
    """A JSON Pointer; empty for the whole value."""
    kind: FailureKind
    message: str
    expected: Any = MISSING
    actual: Any = MISSING
    elided: tuple[Literal["expected", "actual"], ...] = ()
    """Only as stored: the sides that are left out, since they are the case's own expected output and output."""

    def __str__(self) -> str:
        return f"{self.path}: {self.message}" if self.path else self.message


class ErrorInfo(Record, frozen=True):
    source: ErrorSource
    message: str
    traceback: str | None = None
    raw: str | None = None
    """What could not be read, such as a judge's reply."""


class Check(Record, frozen=True):
    """The result of one evaluator on one output. `"unchecked"` is a score or label with no verdict."""

    name: str
    status: CheckStatus
    score: float | None = None
    reason: str | None = None
    label: str | None = None
    weight: float = 1.0
    kind: FailureKind | None = None
    mismatches: tuple[Mismatch, ...] = ()
    metrics: dict[str, float] = {}
    error: ErrorInfo | None = None
    children: "tuple[Check, ...]" = ()
    calls: tuple[ModelCall, ...] = ()
    """The judge calls of this check alone, not those of its children."""
    details: dict[str, Any] = {}
    """Anything else that is worth showing, as JSON data: a judge's claims, or the assertion that was compiled."""

    @property
    def value(self) -> bool | float | str | None:
        """The verdict, else the score, else the label."""
        if self.status in ("passed", "failed"):
            return self.status == "passed"
        return self.label if self.score is None else self.score


def walk_checks(checks: Iterable[Check]) -> Iterator[Check]:
    """Each check, then its children."""
    for check in checks:
        yield check
        if check.children:
            yield from walk_checks(check.children)


class CaseResult(Record, Generic[InputsT_co, OutputT_co, MetadataT_co], frozen=True):
    """One attempt at one case. Values are the user's own objects in a live report, and plain data in a loaded one."""

    name: str
    variant: str
    repeat: int
    """Counted from 0."""
    status: Status
    inputs: InputsT_co | Any = None
    expected_output: OutputT_co | Any = MISSING
    metadata: MetadataT_co | Any = None
    output: OutputT_co | Any = MISSING
    """`MISSING` if the task gave none, and what it gave if that did not parse or fit the type."""
    duration: float = 0.0
    score: float | None = None
    checks: tuple[Check, ...] = ()
    kind: FailureKind | None = None
    """For a failed case, the gravest kind among its checks: format, then unknown, then meaning."""
    error: ErrorInfo | None = None
    """Also set on a failed case when another of its checks could not tell."""
    critical: bool = False
    raw_output: Any = MISSING
    """What the task returned, when `parse` then changed it."""
    prompt: Any = None
    """The rendered prompt: text, or a list of `{"role", "content"}`."""
    calls: tuple[ModelCall, ...] = ()
    metrics: dict[str, float] = {}
    attributes: dict[str, Any] = {}
    spans: tuple[dict[str, Any], ...] | None = None
    """The task's spans as JSON data; `None` when none were being captured."""
    stop_reason: str | None = None
    """Why the case is `not_run`."""
    output_shape: Any = None
    """In a stored result, the classes that the task's output was made of, so that it can be rebuilt."""
    parsed_shape: Any = None
    """The same for what `parse` made of it."""
    inputs_digest: str | None = None
    """In a stored result whose inputs JSON cannot hold exactly, a digest of their content."""
    may_lack_calls: bool = False
    """While the task ran, a thread with no case's context called a `Model`, so `calls` may not be all of its calls."""

    @property
    def task_duration(self) -> float:
        return self.duration

    @property
    def assertions(self) -> dict[str, Check]:
        """The checks that gave a verdict, by name."""
        return {check.name: check for check in self.checks if check.status in ("passed", "failed")}

    @property
    def scores(self) -> dict[str, Check]:
        """The checks that gave a score and no verdict, by name."""
        return {check.name: check for check in self.checks if check.status == "unchecked" and check.score is not None}

    @property
    def labels(self) -> dict[str, Check]:
        return {check.name: check for check in self.checks if check.label is not None}

    @property
    def usage(self) -> Usage:
        """What the task spent."""
        return spend_of(self.calls)

    @property
    def judge_usage(self) -> Usage:
        return spend_of(call for check in walk_checks(self.checks) for call in check.calls)

    @property
    def truncated(self) -> bool:
        return any(call.truncated for call in self.calls)

    @property
    def cached(self) -> bool:
        return any(call.cached for call in self.calls)

    @property
    def tool_calls(self) -> tuple[ToolCall, ...]:
        return tuple(tool_call for call in self.calls for tool_call in call.tool_calls)


class Analysis(Record, frozen=True):
    """A result about a whole report, such as a confusion matrix."""

    type: str
    title: str
    data: dict[str, Any] = {}
    description: str | None = None
    variant: str | None = None
    error: ErrorInfo | None = None


class RunInfo(Record, frozen=True):
    """What is known of a run apart from its results."""

    run_id: str
    name: str
    dataset_name: str
    variants: tuple[str, ...]
    started_at: str
    """ISO 8601, in UTC."""
    repeat: int = 1
    planned: int | None = None
    """How many results the whole run has; `None` for streamed cases. A killed run holds fewer."""
    duration: float = 0.0
    finished: bool = False
    """False while it runs, and if it was killed or stopped early."""
    metadata: dict[str, Any] = {}
    git_commit: str | None = None
    cases_fingerprint: str | None = None
    task_fingerprints: dict[str, dict[str, str]] = {}
    """By variant, a digest of each part of its task."""
    evaluator_fingerprints: dict[str, str] = {}
    """By evaluator name, a digest of all the evaluators of that name."""
    judge: str | None = None
    judge_fingerprint: str | None = None
    stop_reason: str | None = None
    interrupted: bool = False
    decision: dict[str, Any] | None = None
    """The state of the sequential test of `stop_when_decided`; its `"decided"` is true if that stopped the run."""
    notes: tuple[str, ...] = ()
    """Facts that every display must show, such as what a budget could not see."""
    analyses: tuple[Analysis, ...] = ()
