"""Runs JavaScript in an engine inside this process, so that most projects need no Node."""

import itertools
import json
import re
import sys
import threading
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import quickjs  # type: ignore[import-untyped]
from msgspec import to_builtins

from typed_evals.promptfoo.scripts.imports import javascript_imports
from typed_evals.promptfoo.scripts.script import NODE_GLOBALS, Mode, ScriptError, ScriptHung, Source, result_of, to_wire

COMPUTING_LIMIT = 10.0
"""Seconds. The engine has no network or disk to wait for, and it holds up every other script while it computes."""
MEMORY_LIMIT = 1 << 30
_HERE = Path(__file__).parent
_MODULE_SYNTAX = re.compile(r"^[ \t]*(?:export\s+(?:default|const|let|var|async|function|class|\{)|import\s)", re.M)
_NEEDS_NODE = "it uses {}, which needs Node. Install Node, or put `node` on PATH."


def is_module(path: Path, code: str) -> bool:
    if path.suffix.lower() != ".js":
        return path.suffix.lower() == ".mjs"
    return _MODULE_SYNTAX.search(code) is not None and "module.exports" not in code


class Embedded:
    """One engine holds a project's inline code and CommonJS files. An ES module needs one to itself."""

    keeps_time = True

    def __init__(self, env: Mapping[str, str], computing_limit: float | None, module: str | None = None) -> None:
        self._limit = computing_limit or COMPUTING_LIMIT
        self._engine = engine = quickjs.Context()
        engine.set_memory_limit(MEMORY_LIMIT)
        shared, host = ((_HERE / name).read_text("utf-8") for name in ("functions.cjs", "embedded.js"))
        answer = engine.eval(f"((module) => {{{shared}; return module.exports.answer}})({{}})")
        self._operate = engine.eval(host)(answer, to_wire({"env": dict(env), "nodeGlobals": NODE_GLOBALS}))
        self._start = self._operate("getStart")
        engine.set_time_limit(self._limit)
        self._module = module
        self._is_module = module is not None
        self._lock = threading.Lock()
        self._ids = itertools.count()
        self._keys: dict[Source, int] = {}
        self._files: set[Path] = set()
        self._replies: dict[int, dict[str, Any]] = {}
        self._waiting: set[int] = set()

    def run(self, source: Source, mode: Mode, arguments: tuple[Any, ...], time_limit: float | None) -> Any:
        number, started = next(self._ids), time.monotonic()
        try:
            with self._lock:
                self._waiting.add(number)
                key = self._keys.get(source) or self._load(source)
                pause = self._collect(self._start(number, key, mode, to_wire(arguments)))
                if number not in self._replies:
                    pause = self._run_jobs()
            while number not in self._replies:
                if pause is None:
                    raise ScriptError("its promise is never settled.")
                if time_limit is not None and time.monotonic() + pause - started > time_limit:
                    raise ScriptHung(time_limit)
                time.sleep(pause)
                with self._lock:
                    self._operate("runTimers")
                    pause = self._run_jobs()
        except quickjs.JSException as error:
            raise self._described(str(error).partition("\n")[0]) from None
        finally:
            with self._lock:
                self._waiting.discard(number)
        return result_of(self._replies.pop(number), mode)

    def _load(self, source: Source) -> int:
        if self._module is not None:
            # The engine gives no handle on a module's exports, but a module can import itself.
            own_exports = '\n;import * as __exports from "<input>"; globalThis.__exports = __exports;'
            self._operate("setModule", self._engine.module(self._module + own_exports))
            self._module = None
        elif source.path and not self._is_module:
            self._add_file(Path(source.path))
        key = self._keys[source] = self._operate("addSource", to_wire(to_builtins(source)))
        return int(key)

    def _add_file(self, path: Path) -> None:
        """With the files that it requires, since the engine cannot read any."""
        if path in self._files:
            return
        self._files.add(path)
        try:
            code = path.read_text("utf-8-sig")
        except (OSError, ValueError) as error:
            raise ScriptError(f"{path.name} cannot be read as UTF-8 text: {error}") from None
        if path.suffix == ".json":
            code = f"module.exports = {code}"
        imports = javascript_imports(path, code)
        for imported in imports.values():
            self._add_file(imported)
        requires = {name: str(imported) for name, imported in imports.items()}
        file = {"path": str(path), "folder": str(path.parent), "code": re.sub(r"\A#!", "//", code)}
        self._operate("addFile", to_wire({**file, "requires": requires}))

    def _run_jobs(self) -> float | None:
        deadline = time.monotonic() + self._limit
        while self._engine.execute_pending_job():
            if time.monotonic() > deadline:
                raise ScriptHung(self._limit)
        return self._collect(self._operate("report"))

    def _collect(self, report: str) -> float | None:
        """Keep the replies, and give the seconds until the next timer."""
        replies, printed, lacking, due = json.loads(report)
        if printed:
            sys.stderr.write(printed)
        for number in self._waiting if lacking else ():
            self._replies.setdefault(number, {"error": _NEEDS_NODE.format(lacking)})
        for reply in replies:
            if reply["id"] in self._waiting:
                self._replies.setdefault(reply["id"], reply)
        return None if due is None else max(due, 0) / 1000

    def _described(self, message: str) -> ScriptError:
        if message == "InternalError: interrupted":
            return ScriptHung(self._limit)
        if "could not load module" in message:
            return ScriptError(_NEEDS_NODE.format("`import`"))
        return ScriptError(message)
