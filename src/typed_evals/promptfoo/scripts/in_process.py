"""Runs the user's Python in this process, where a call costs microseconds."""

import importlib
import re
import sys
import threading
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any, ClassVar

from typed_evals.core.isolate import isolate
from typed_evals.core.values import to_json_data
from typed_evals.promptfoo.scripts.python_worker import Functions, describe, from_body, origin_of
from typed_evals.promptfoo.scripts.script import Mode, ScriptError, Source


class InProcess:
    """One project's functions. The engine keeps their time limits, since a thread cannot be stopped."""

    keeps_time = False
    _lock: ClassVar[threading.RLock] = threading.RLock()
    _imported_before: ClassVar[dict[Path, set[str]]] = {}
    """For each folder that scripts were loaded from, the modules that this process had by then."""
    _added_to_path: ClassVar[set[str]] = set()

    def __init__(self) -> None:
        self._files = Functions()
        self._functions: dict[Source, Callable[..., Any]] = {}
        self._admitted: dict[Path, bool] = {}
        self._shared: dict[Path, set[str]] = {}
        self._forget_other_projects()

    def _forget_other_projects(self) -> None:
        """Their helpers may have the names of this project's, or be this project's from before an edit."""
        with self._lock:
            for folder, known in self._imported_before.items():
                for name in sys.modules.keys() - known:
                    file = getattr(sys.modules[name], "__dict__", {}).get("__file__")
                    if isinstance(file, str) and _is_in(folder, name, file):
                        del sys.modules[name]
            sys.path[:] = [entry for entry in sys.path if entry not in self._added_to_path]
            self._imported_before.clear()
            self._added_to_path.clear()
            importlib.invalidate_caches()

    def admits(self, folder: Path | None) -> bool:
        """False if an import in that folder means a sibling there, but would give another module in this process."""
        if folder is None:
            return True
        with self._lock:
            if folder not in self._admitted:
                origins = {name: origin_of(name) for name in _modules_in(folder)}
                taken = {name for name, origin in origins.items() if origin and not _is_in(folder, name, origin)}
                self._admitted[folder] = not _imports_any(folder, taken)
                if self._admitted[folder]:
                    self._add_to_path(folder)
            return self._admitted[folder]

    def can_share(self, folder: Path) -> bool:
        """Whether scripts of that folder can live in one worker with those that came before."""
        with self._lock:
            if folder not in self._shared:
                names = _modules_in(folder)
                for other, others in self._shared.items():
                    if _imports_any(folder, names & others) or _imports_any(other, names & others):
                        return False
                self._shared[folder] = names
            return True

    def _add_to_path(self, folder: Path) -> None:
        self._imported_before.setdefault(folder, set(sys.modules))
        if str(folder) not in sys.path:
            sys.path.append(str(folder))  # Last, so that a `yaml.py` of the user's cannot replace what we import.
            self._added_to_path.add(str(folder))

    def run(self, source: Source, mode: Mode, arguments: tuple[Any, ...], time_limit: float | None) -> Any:
        function = self._functions.get(source) or self._load(source)
        if mode == "load":
            return None
        copies = [isolate(argument) for argument in arguments]
        result = function(*copies)
        result = _awaited(result) if isinstance(result, Awaitable) else to_json_data(result)
        return (result, copies) if mode == "change" else result

    def _load(self, source: Source) -> Callable[..., Any]:
        with self._lock:
            try:
                if source.path is None:
                    function = from_body(source.body or "", source.parameters)
                elif source.function is None:
                    raise ScriptError("name a function, as in file://name.py:function.")
                else:
                    function = self._files.from_file(source.path, source.function)
            except ScriptError:
                raise
            except (Exception, SystemExit) as error:
                hint = " To use the project's own interpreter, set PROMPTFOO_PYTHON."
                raise ScriptError(describe(error) + (hint if isinstance(error, ImportError) else "")) from error
            self._functions[source] = function
            return function


async def _awaited(result: Awaitable[Any]) -> Any:
    return to_json_data(await result)


def _modules_in(folder: Path) -> set[str]:
    files = {path.stem for path in folder.glob("*.py")}
    packages = {path.parent.name for path in folder.glob("*/__init__.py")}
    return {name for name in files | packages if name.isidentifier() and not name.startswith("__")}


def _is_in(folder: Path, name: str, origin: str) -> bool:
    """Whether that is the file which the module's name stands for in the folder."""
    stem = folder.joinpath(*name.split("."))
    return Path(origin) in (stem.with_suffix(".py"), stem / "__init__.py")


def _imports_any(folder: Path, names: set[str]) -> bool:
    if not names:
        return False
    statement = re.compile(rf"\b(?:from|import(?:[ \t]+[\w. ]+,)*)[ \t]+(?:{'|'.join(names)})\b".encode())
    return any(statement.search(path.read_bytes()) for path in folder.glob("*.py"))
