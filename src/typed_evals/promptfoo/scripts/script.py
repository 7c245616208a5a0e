"""A function of the user's, in any language, that takes and returns JSON data."""

import functools
import json
from collections.abc import Awaitable, Callable
from pathlib import Path
from time import monotonic
from typing import Any, Literal, Protocol

from msgspec import Struct

from typed_evals.core.encoding import digest
from typed_evals.core.errors import TypedEvalsError
from typed_evals.core.values import encodable, to_json_data
from typed_evals.promptfoo.location import Where
from typed_evals.promptfoo.templating.values import to_js_json

Language = Literal["python", "javascript", "ruby"]
Mode = Literal["load", "call", "change"]
"""`change` also reports the arguments as the function left them."""

TIME_LIMIT_VARIABLE = "TYPED_EVALS_SCRIPT_TIMEOUT"
NODE_GLOBALS = (
    "fetch Buffer URL URLSearchParams Intl TextEncoder TextDecoder structuredClone crypto AbortController AbortSignal "
    "Blob FormData Headers Request Response WebSocket WebAssembly setInterval"
).split()
"""What Node has and the embedded engine lacks."""
_HANGS_TO_GIVE_UP = 8
_ENCODER = json.JSONEncoder(allow_nan=False, default=to_json_data)


class ScriptError(TypedEvalsError):
    """A script threw, hung or took its interpreter down. Python in this process raises its own exceptions instead."""


class ScriptHung(ScriptError):
    def __init__(self, seconds: float) -> None:
        super().__init__(f"no answer within {seconds:g} s. To allow more, set {TIME_LIMIT_VARIABLE}.")


class Source(Struct, frozen=True, omit_defaults=True):
    """Which function: one in a file or an npm package, or a body that was written in the config."""

    language: Language
    path: str | None = None
    package: str | None = None
    function: str | None = None
    body: str | None = None
    parameters: tuple[str, ...] = ()
    method: str | None = None
    construct: str | None = None
    """The arguments, as JSON, with which a class is constructed before its `method` is called."""


class Runtime(Protocol):
    keeps_time: bool

    def run(self, source: Source, mode: Mode, arguments: tuple[Any, ...], time_limit: float | None) -> Any:
        """The function's result; with `change`, a pair of that and the arguments. Any thread may call it."""
        ...


def to_wire(data: Any) -> str:
    """JSON that every interpreter reads."""
    try:
        return _ENCODER.encode(data)
    except (ValueError, TypeError):
        return encodable(to_js_json(to_json_data(data)))


def result_of(reply: dict[str, Any], mode: Mode) -> Any:
    if "error" in reply:
        raise ScriptError(reply["error"])
    return (reply.get("result"), reply["arguments"]) if mode == "change" else reply.get("result")


def wait_for(value: Any) -> Any:
    """From a thread with no event loop: the value, awaited if need be."""
    if not isinstance(value, Awaitable):
        return value
    from typed_evals.core.loop import EventLoop
    from typed_evals.core.scope import current_recorder

    async def awaited() -> Any:
        return await value

    recorder = current_recorder.get()
    return (recorder.scope.loop if recorder else EventLoop()).call(awaited)


class Script:
    """Making one runs nothing. Any thread may call it."""

    def __init__(
        self, source: Source, name: str, where: Where, runtime: Callable[[], Runtime], time_limit: float | None
    ) -> None:
        self.source, self.name, self.where, self.time_limit = source, name, where, time_limit
        self._find_runtime = runtime
        self._runtime: Runtime | None = None
        self._is_prepared = False
        self._unanswered: list[float] | None = []
        """When each call began, until one comes back."""

    @property
    def engine_limit(self) -> float | None:
        """The deadline for the engine to keep. A worker keeps its own, which leaves out queueing."""
        try:
            return None if self._found_runtime().keeps_time else self.time_limit
        except ScriptError as error:
            raise self.where.error(f"{self.name}: {error}") from None

    def _found_runtime(self) -> Runtime:
        self._runtime = self._runtime or self._find_runtime()
        return self._runtime

    def __fingerprint__(self) -> Any:
        return [self._code, self.source.function, self.source.method, self.source.construct]

    @functools.cached_property
    def _code(self) -> str | None:
        if self.source.path is None:
            return self.source.body or self.source.package
        from typed_evals.promptfoo.scripts.imports import code_with_imports

        return digest(code_with_imports(Path(self.source.path)))

    def prepare(self) -> None:
        """Load it now, so that a syntax error or a missing function is a `SetupError` before any paid call."""
        if not self._is_prepared:
            try:
                self._run("load", ())
            except ScriptError as error:
                raise self.where.error(str(error)) from None
            self._is_prepared = True

    def __call__(self, *arguments: Any) -> Any:
        """Blocks. An async Python function in this process gives an awaitable, which the engine knows how to await."""
        return self._run("call", arguments)

    def call_sync(self, *arguments: Any) -> Any:
        """Never gives an awaitable. Not for the event loop's thread."""
        return wait_for(self(*arguments))

    def call_changing(self, *arguments: Any) -> tuple[Any, list[Any]]:
        """As `call_sync`, with the arguments as the function left them."""
        result, changed = self._run("change", arguments)
        return wait_for(result), changed

    def _run(self, mode: Mode, arguments: tuple[Any, ...]) -> Any:
        if (starts := self._unanswered) is not None and self.time_limit and mode != "load":
            if len(starts) >= _HANGS_TO_GIVE_UP and monotonic() - starts[_HANGS_TO_GIVE_UP - 1] > self.time_limit:
                raise ScriptError(f"{self.name}: not called, since it has hung in every call so far.")
            starts.append(monotonic())
        has_hung = False
        try:
            return self._found_runtime().run(self.source, mode, arguments, self.time_limit)
        except ScriptError as error:
            has_hung = isinstance(error, ScriptHung)
            raise ScriptError(f"{self.name}: {error}") from None
        finally:
            if not has_hung and mode != "load":
                self._unanswered = None


class Transform(Script):
    """A script that must give a value: one that forgot to `return` would make every answer look wrong."""

    def __call__(self, *arguments: Any) -> Any:
        result = super().__call__(*arguments)
        return self._awaited(result) if isinstance(result, Awaitable) else self._given(result)

    async def _awaited(self, result: Awaitable[Any]) -> Any:
        return self._given(await result)

    def _given(self, result: Any) -> Any:
        if result is None:
            raise ScriptError(f"{self.name}: the transform gave no value. Code of several lines needs a `return`.")
        return result
