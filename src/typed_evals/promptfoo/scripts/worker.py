"""A lasting interpreter in another process: Node, Ruby or another Python.

Each message is a line of JSON. A request is `{id, key, source, mode, arguments}`, where `key` stands for `source` in
the worker's cache; one with only an `id` asks for a sign of life. The worker sends `{id, started}` and then
`{id, result}` or `{id, error}`, each after an ASCII record separator. Calls overlap.
"""

import itertools
import json
import subprocess
import sys
import threading
import weakref
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from time import monotonic
from typing import Any

from msgspec import to_builtins

from typed_evals.core.loop import in_background
from typed_evals.promptfoo.scripts.python_worker import MARK
from typed_evals.promptfoo.scripts.script import Mode, ScriptError, ScriptHung, Source, result_of, to_wire

_SIGN_OF_LIFE = 1.0
_RESTARTS = 5


class _Call:
    def __init__(self) -> None:
        self.started: float | None = None
        self.reply: dict[str, Any] | None = None
        self.over = threading.Event()


class _Process:
    def __init__(self, command: Sequence[str], env: Mapping[str, str]) -> None:
        self.name = Path(command[0]).name
        try:
            self._child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=env)
        except OSError as error:
            raise ScriptError(f"{command[0]} cannot be started: {error.strerror}.") from None
        self.ending: str | None = None
        self.has_answered = False
        self._calls: dict[int, _Call] = {}
        self._ids = itertools.count()
        self._writing = threading.Lock()
        self._reader = in_background(self._read)

    def send(self, request: dict[str, Any]) -> _Call:
        assert self._child.stdin is not None
        number, call = next(self._ids), _Call()
        line = to_wire({"id": number, **request}).encode() + b"\n"
        self._calls[number] = call
        # If the pipe is broken, the reader is about to say why.
        with self._writing, suppress(OSError, ValueError):
            self._child.stdin.write(line)
            self._child.stdin.flush()
        if self.ending:
            call.over.set()
        return call

    def _read(self) -> None:
        assert self._child.stdout is not None
        for line in self._child.stdout:
            printed, mark, message = line.decode("utf-8", "replace").rpartition(MARK + '{"id":')
            if not mark or printed:
                sys.stderr.write(printed if mark else message)
            if mark:
                self._receive(json.loads(mark[1:] + message))
        self._end(f"{self.name} ended with exit code {self._child.wait()}.")
        for pipe in (self._child.stdin, self._child.stdout):
            with suppress(OSError):
                pipe.close()  # type: ignore[union-attr]

    def _receive(self, reply: dict[str, Any]) -> None:
        self.has_answered = True
        if "started" in reply:
            self._calls[reply["id"]].started = monotonic()
        else:
            call = self._calls.pop(reply["id"])
            call.reply = reply
            call.over.set()

    def _end(self, why: str) -> None:
        self.ending = self.ending or why
        for call in list(self._calls.values()):
            call.over.set()

    def stop_if_stuck(self) -> None:
        """A call that merely waits for ever holds up no other, and the worker keeps its state."""
        asking = in_background(lambda: self.send({}).over.wait())
        asking.join(_SIGN_OF_LIFE)
        if asking.is_alive():
            self.stop()

    def stop(self) -> None:
        why = self.ending = self.ending or f"{self.name} was stopped, since another call hung in it."
        self._child.kill()
        # Once all that it sent has been read, it is known which calls had started.
        if self._reader is not threading.current_thread():
            self._reader.join(_SIGN_OF_LIFE)
        self._end(why)


class Worker:
    """Starts on first use, and again after a crash. A call that had not begun by then is sent again."""

    keeps_time = True

    def __init__(self, command: Sequence[str], env: Mapping[str, str]) -> None:
        self._command, self._env = command, env
        self._process: _Process | None = None
        self._keys: dict[Source, int] = {}
        self._lock = threading.Lock()

    def run(self, source: Source, mode: Mode, arguments: tuple[Any, ...], time_limit: float | None) -> Any:
        with self._lock:
            key = self._keys.setdefault(source, len(self._keys))
        request = {"key": key, "source": to_builtins(source), "mode": mode, "arguments": arguments}
        for _ in range(_RESTARTS):
            process = self._living()
            call = process.send(request)
            self._wait(process, call, time_limit)
            if call.reply is not None:
                return result_of(call.reply, mode)
            if call.started is not None or not process.has_answered:
                break
        raise ScriptError(process.ending)

    def _living(self) -> _Process:
        with self._lock:
            if self._process is None or self._process.ending:
                self._process = _Process(self._command, self._env)
                weakref.finalize(self, self._process.stop)
            return self._process

    def _wait(self, process: _Process, call: _Call, time_limit: float | None) -> None:
        """Time spent behind other calls does not count; if one of those hangs, its own caller stops the worker."""
        remaining = time_limit
        while not call.over.wait(remaining):
            assert time_limit is not None
            remaining = time_limit if call.started is None else call.started + time_limit - monotonic()
            if remaining <= 0:
                process.stop_if_stuck()
                raise ScriptHung(time_limit)
