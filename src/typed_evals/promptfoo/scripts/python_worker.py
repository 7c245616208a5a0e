"""Loads the user's Python functions. As a program, it serves them to `worker.py` from another interpreter.

So it imports only the standard library, and keeps to what Python 3.8 can run.
"""

from __future__ import annotations

import ast
import functools
import importlib.util
import json
import os
import sys
import threading
from collections.abc import Awaitable, Callable
from pathlib import Path
from types import ModuleType
from typing import Any

MARK = "\x1e"


class Functions:
    """Each file is run once, however many of its functions are used."""

    def __init__(self) -> None:
        self.modules: dict[str, ModuleType] = {}

    def from_file(self, path: str, name: str) -> Callable[..., Any]:
        if path not in self.modules:
            self.modules[path] = _import_file(Path(path))
        try:
            function: Callable[..., Any] = functools.reduce(getattr, name.split("."), self.modules[path])  # type: ignore[assignment]
        except AttributeError:
            module = self.modules[path]
            own = [key for key, item in vars(module).items() if getattr(item, "__module__", None) == module.__name__]
            raise LookupError(f"There is no function {name}. The file has: {', '.join(own) or 'none'}.") from None
        if not callable(function):
            raise LookupError(f"{name} is not a function.")
        return function


def _import_file(path: Path) -> ModuleType:
    name = path.stem
    imported = sys.modules.get(name)
    if imported is not None and getattr(imported, "__file__", None) == str(path):
        return imported
    # Under its own name, a sibling that imports it shares its state. It must not take the name of another module.
    if imported is not None or not name.isidentifier() or origin_of(name) != str(path):
        name = f"_script_{len(sys.modules)}_{name.replace('.', '_')}"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        # Not through cached bytecode, which misses an edit of the same size within the same second.
        exec(compile(path.read_bytes(), str(path), "exec", dont_inherit=True), vars(module))
    except BaseException:
        del sys.modules[name]
        raise
    return module


def origin_of(name: str) -> str | None:
    """The file that `import name` would give."""
    if name in sys.modules:
        return getattr(sys.modules[name], "__file__", None) or "built-in"
    spec = importlib.util.find_spec(name)
    return spec.origin if spec else None


def from_body(body: str, parameters: list[str] | tuple[str, ...]) -> Callable[..., Any]:
    """One expression is the result; anything else needs `return`."""
    import textwrap

    statements = ast.parse(textwrap.dedent(body).strip(), "<inline>").body
    if len(statements) == 1 and isinstance(statements[0], ast.Expr):
        statements = [ast.copy_location(ast.Return(statements[0].value), statements[0])]
    tree: Any = ast.parse(f"def inline({', '.join(parameters)}): pass")
    tree.body[0].body = statements or tree.body[0].body
    names: dict[str, Any] = {"json": json, "__name__": "inline"}
    exec(compile(tree, "<inline>", "exec", dont_inherit=True), names)
    function: Callable[..., Any] = names["inline"]
    return function


def describe(error: BaseException) -> str:
    import traceback

    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename != __file__]
    place = "" if not frames else f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})"
    if isinstance(error, SyntaxError):
        return f"{type(error).__name__}: {error}"
    return str(error) if type(error) is LookupError and not frames else f"{type(error).__name__}: {error}{place}"


def _as_json(value: Any) -> Any:
    for method in ("model_dump", "tolist", "isoformat"):
        if hasattr(value, method):
            return getattr(value, method)()
    if isinstance(value, (set, frozenset)):
        return list(value)
    return getattr(value, "__dict__", None) or str(value)


class Server:
    def __init__(self) -> None:
        # The pipes are ours alone: what a script prints goes to stderr, and what it reads is empty.
        self._requests, self._replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        os.dup2(2, 1)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        sys.stdout = sys.stderr
        self._files = Functions()
        self._functions: dict[int, Callable[..., Any]] = {}
        self._loading, self._writing = threading.RLock(), threading.Lock()
        self._loop: Any = None

    def serve(self, one_by_one: bool) -> None:
        from concurrent.futures import ThreadPoolExecutor

        threads = ThreadPoolExecutor(1024)
        for line in self._requests:
            request = json.loads(line)
            if "source" not in request:
                self._send({"id": request["id"]})
            elif one_by_one:
                self._answer(request)
            else:
                threads.submit(self._answer, request)
        os._exit(0)

    def _answer(self, request: dict[str, Any]) -> None:
        self._send({"id": request["id"], "started": True})
        reply = {"id": request["id"]}
        try:
            function = self._functions.get(request["key"]) or self._load(request["key"], request["source"])
            if request["mode"] != "load":
                result = function(*request["arguments"])
                reply["result"] = self._await(result) if isinstance(result, Awaitable) else result
            if request["mode"] == "change":
                reply["arguments"] = request["arguments"]
            self._send(reply)
        except BaseException as error:
            self._send({"id": request["id"], "error": describe(error)})

    def _load(self, key: int, source: dict[str, Any]) -> Callable[..., Any]:
        with self._loading:
            if "body" in source:
                self._functions[key] = from_body(source["body"], source.get("parameters", []))
            else:
                if (folder := str(Path(source["path"]).parent)) not in sys.path:
                    sys.path.insert(0, folder)
                self._functions[key] = self._files.from_file(source["path"], source["function"])
            return self._functions[key]

    def _await(self, awaitable: Awaitable[Any]) -> Any:
        """On one lasting loop, so that a script's async client works from call to call."""
        import asyncio

        async def awaited() -> Any:
            try:
                return await awaitable
            except SystemExit as error:
                raise RuntimeError(f"The script called exit({error.code!r}).") from error

        with self._loading:
            if self._loop is None:
                self._loop = asyncio.new_event_loop()
                threading.Thread(target=self._loop.run_forever, daemon=True).start()
        return asyncio.run_coroutine_threadsafe(awaited(), self._loop).result()

    def _send(self, reply: dict[str, Any]) -> None:
        line = f"{MARK}{json.dumps(reply, default=_as_json)}\n".encode()
        with self._writing:
            self._replies.write(line)
            self._replies.flush()


if __name__ == "__main__":
    import signal

    # Ctrl-C reaches the whole process group, and the parent wants the calls in flight to finish.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sys.path[:] = [entry for entry in sys.path if entry != str(Path(__file__).resolve().parent)]
    pace = sys.argv[1]
    del sys.argv[1:]
    Server().serve(pace == "one-by-one")
