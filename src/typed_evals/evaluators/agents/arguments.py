"""What an agent passed to its tools."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from msgspec.structs import replace

from typed_evals.core.equality import Comparer
from typed_evals.core.errors import EvaluatorError, SetupError
from typed_evals.core.missing import MISSING
from typed_evals.core.records import Mismatch
from typed_evals.core.result import Result, describe_mismatches
from typed_evals.core.values import shallow
from typed_evals.evaluators.agents.patterns import fits, listed
from typed_evals.evaluators.agents.trajectory import Context, ToolCheck
from typed_evals.evaluators.agents.transcripts import ToolUse
from typed_evals.evaluators.settings import require_choice, require_names

MatchMode = Literal["subset", "exact"]

_EXACT = Comparer(from_json=True)
_PARTIAL = Comparer(from_json=True, allow_extra=True)


def arguments_of(call: ToolUse) -> Any:
    if call.arguments is MISSING:
        raise EvaluatorError(
            f"The arguments of {call.name} were not recorded. In Pydantic AI, instrument with `include_content=True`."
        )
    return shallow(call.arguments)


def _wrong_arguments(call: ToolUse, mismatches: Sequence[Mismatch]) -> Result:
    # A missing or mistyped argument is the agent's wrong choice, not a malformed output.
    mismatches = [replace(each, kind="meaning") for each in mismatches]
    return Result(False, reason=f"{call.name}: {describe_mismatches(mismatches)}", mismatches=mismatches)


@dataclass(frozen=True)
class ArgumentCorrectness(ToolCheck):
    """One call of a tool had these arguments. With `"subset"` it may have others; those named are compared whole."""

    tool_name: str
    expected_arguments: Mapping[str, Any]
    match_mode: MatchMode = "subset"
    occurrence: Literal["first", "last"] | int = "first"
    include_failed: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        require_choice("match_mode", self.match_mode, get_args(MatchMode))
        if not isinstance(self.expected_arguments, Mapping):
            raise SetupError(f"`expected_arguments` must be a mapping, not {self.expected_arguments!r}.")
        if self.occurrence not in ("first", "last") and not (type(self.occurrence) is int and self.occurrence >= 0):
            raise SetupError(f'`occurrence` must be "first", "last" or an index from 0, not {self.occurrence!r}.')

    def evaluate(self, ctx: Context) -> Result | bool:
        every_call = self.calls(ctx, self.include_failed)
        calls = [call for call in every_call if call.name == self.tool_name]
        index = self.occurrence if isinstance(self.occurrence, int) else 0 if self.occurrence == "first" else -1
        if not calls or index >= len(calls):
            which = f"has no call number {index}" if calls else "was not called"
            return Result(False, reason=f"{self.tool_name} {which}; called: {listed([c.name for c in every_call])}")
        given = arguments_of(calls[index])
        if self.match_mode == "subset" and type(given) is dict:
            given = {key: value for key, value in given.items() if key in self.expected_arguments}
        mismatches = _EXACT.differences(self.expected_arguments, given)
        return _wrong_arguments(calls[index], mismatches) if mismatches else True


@dataclass(frozen=True)
class ToolCalledWith(ToolCheck):
    """Some call of a tool that fits the pattern had these arguments, and others at any depth unless `exact`."""

    tool: str
    arguments: Any
    exact: bool = False
    ignore: Sequence[str] = ()
    """Arguments, or patterns of them, that are left out on both sides."""
    defaults: Mapping[str, Any] = field(default_factory=dict)
    """An argument that was passed with its default value counts as not passed."""
    include_failed: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        require_names("ignore", self.ignore)
        if not isinstance(self.defaults, Mapping):
            raise SetupError(f"`defaults` must be a mapping of arguments to their values, not {self.defaults!r}.")

    def evaluate(self, ctx: Context) -> Result | bool:
        every_call = self.calls(ctx, self.include_failed)
        calls = [call for call in every_call if fits(self.tool, call.name, call.span_name)]
        if not calls:
            return Result(False, reason=f"{self.tool} was not called; called: {listed([c.name for c in every_call])}")
        comparer, expected = _EXACT if self.exact else _PARTIAL, self._without_ignored(shallow(self.arguments), {})
        tried = []
        # Unrecorded arguments come last: they are an error only if no other call settles it.
        for call in sorted(calls, key=lambda call: call.arguments is MISSING):
            mismatches = comparer.differences(expected, self._without_ignored(arguments_of(call), self.defaults))
            if not mismatches:
                return True
            tried.append((call, mismatches))
        return _wrong_arguments(*min(tried, key=lambda nearest: len(nearest[1])))

    def _without_ignored(self, arguments: Any, defaults: Mapping[str, Any]) -> Any:
        if type(arguments) is not dict:
            return arguments
        return {
            key: value
            for key, value in arguments.items()
            if not any(name == key or ({"*", "?"} & {*name} and fits(name, str(key))) for name in self.ignore)
            and not (key in defaults and _EXACT.equal(defaults[key], value))
        }
