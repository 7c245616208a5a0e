"""Turns what a config says into a `Script`, and chooses where that runs."""

import math
import os
import re
import shutil
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from typed_evals.core.errors import SetupError
from typed_evals.core.values import clip
from typed_evals.promptfoo.location import Where
from typed_evals.promptfoo.project import FILE, Project, is_file_reference, split_script
from typed_evals.promptfoo.scripts.script import (
    NODE_GLOBALS,
    TIME_LIMIT_VARIABLE,
    Language,
    Runtime,
    Script,
    ScriptError,
    Source,
    Transform,
    to_wire,
)

PACKAGE = "package:"
TIME_LIMIT = 60.0
_HERE = Path(__file__).parent
_LANGUAGES: dict[str, Language] = {".py": "python", ".rb": "ruby"}
_NEEDS_NODE = re.compile(
    # Before another word, a name is prose, as in the reason "Response is too long".
    rf"\b(?:import|globalThis|(?:require|{'|'.join(NODE_GLOBALS)})(?! [a-z])"
    r"|toLocale\w*|localeCompare|process\.(?!env\b)|RegExp\.(?:\$\d|lastMatch))\b"
    r"|\bexport\b[^\n]*\bfrom\s*['\"]"
)
_CHANGES_THE_PROCESS = re.compile(
    r"\bsignal\.(?:signal|alarm|setitimer)\(|\bredirect_std(?:out|err)\(|\bsys\.std(?:in|out|err)\s*=(?!=)"
    r"|\bos\.(?:chdir|_exit|fork)\("
)


def is_script_reference(value: Any) -> bool:
    if not isinstance(value, str):
        return False
    return split_script(value) is not None if value.startswith(FILE) else _split_package(value) is not None


def _split_package(reference: str) -> tuple[str, str] | None:
    found = reference.startswith(PACKAGE) and re.fullmatch(r"package:([@\w./-]+):([\w.$]+)", reference)
    return (found[1], found[2]) if found else None


def load_script(
    project: Project,
    reference: str,
    where: Where,
    default: str | None = None,
    *,
    python: str | None = None,
    method: str | None = None,
    construct: Sequence[Any] = (),
    timeout: float | None = TIME_LIMIT,
    kind: type[Script] = Script,
) -> Script:
    """The function that `file://name.py:function` names; without one, `default` or JavaScript's default export."""
    constructor = to_wire(construct) if method else None

    def create() -> Script:
        if package := _split_package(reference):
            source = Source("javascript", package=package[0], function=package[1], method=method, construct=constructor)
        elif parts := split_script(reference):
            path = project.path(parts[0], where).resolve()
            language = _LANGUAGES.get(path.suffix.lower(), "javascript")
            if language == "javascript":
                source = Source(language, str(path), function=parts[1], method=method, construct=constructor)
            else:
                source = Source(language, str(path), function=parts[1] or default)
        else:
            raise where.error(f"{reference} is not a Python, JavaScript, TypeScript or Ruby file.")
        return _script(kind, project, source, reference.removeprefix(FILE), where, python, timeout)

    return project.shared((kind.__name__, reference, default, python, method, constructor, timeout), create)


def inline_script(
    project: Project,
    language: Language,
    source: str,
    parameters: Sequence[str],
    where: Where,
    *,
    kind: type[Script] = Script,
) -> Script:
    """An expression, or a body with `return`. A JavaScript function expression is called with the arguments."""
    if project.safe_mode and language == "javascript":
        raise where.error("--safe-mode forbids JavaScript that is written inline. Move it to a file.")
    written = Source(language, body=source, parameters=tuple(parameters))

    def create() -> Script:
        return _script(kind, project, written, f"`{clip(' '.join(source.split()), 60)}`", where, None, TIME_LIMIT)

    return project.shared((kind.__name__, written), create)


def load_transform(
    project: Project, source: Any, where: Where, parameters: Sequence[str] = ("output", "context")
) -> Script:
    if not isinstance(source, str) or not source.strip():
        raise where.error("A transform is a JavaScript expression, or file://name.py or file://name.js.")
    if is_file_reference(source) or is_script_reference(source):
        return load_script(project, source, where, "get_transform", kind=Transform)
    return inline_script(project, "javascript", source, parameters, where, kind=Transform)


def _script(
    kind: type[Script],
    project: Project,
    source: Source,
    name: str,
    where: Where,
    python: str | None,
    timeout: float | None,
) -> Script:
    return kind(source, name, where, lambda: _runtime(project, source, python), _chosen_limit(project) or timeout)


def _chosen_limit(project: Project) -> float | None:
    if not (text := project.env.get(TIME_LIMIT_VARIABLE)):
        return None
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds < math.inf:
        raise SetupError(f"{TIME_LIMIT_VARIABLE} must be a number of seconds above 0, not {text!r}.")
    return seconds


def _runtime(project: Project, source: Source, python: str | None) -> Runtime:
    if not project.runs_code:
        raise ScriptError("this command runs no code of the project's.")
    if source.language == "javascript":
        return _javascript(project, source)
    if source.language == "ruby":
        ruby = _program(project, project.env.get("PROMPTFOO_RUBY") or "ruby")
        return _worker(project, ruby, str(_HERE / "worker.rb"))
    return _python(project, source, python or project.env.get("PROMPTFOO_PYTHON"))


def _python(project: Project, source: Source, named: str | None) -> Runtime:
    from typed_evals.promptfoo.scripts.in_process import InProcess

    executable = _program(project, named) if named else sys.executable
    folder = Path(source.path).parent if source.path else None
    here = project.shared(InProcess, InProcess)
    # Not resolved: a virtual environment's interpreter is a link to the one that it was made from.
    is_ours = Path(executable).parent == Path(sys.executable).parent and Path(executable).samefile(sys.executable)
    # Such code would upset the calls beside it, and signals work on the main thread only.
    pace = "one-by-one" if _CHANGES_THE_PROCESS.search(code_of(project, source)) else "together"
    if is_ours and pace == "together" and here.admits(folder):
        return here
    own_folder = () if folder is None or here.can_share(folder) else (str(folder),)
    return _worker(project, executable, str(_HERE / "python_worker.py"), pace, *own_folder)


def code_of(project: Project, source: Source) -> str:
    """For a look at what it uses."""
    if (path := source.path) is None:
        return source.body or ""
    return project.shared(("code", path), lambda: Path(path).read_text("utf-8-sig", "replace"))


def _javascript(project: Project, source: Source) -> Runtime:
    path = Path(source.path) if source.path else None
    code = code_of(project, source)
    must = source.package or (path and path.suffix.lower().endswith("ts")) or find_spec("quickjs") is None
    # A word may be a false alarm, so without Node the script still gets its chance.
    if must or (_NEEDS_NODE.search(code) and _which(project, "node")):
        node = _program(project, "node")
        return _worker(project, node, "--no-warnings", str(_HERE / "worker.cjs"), str(project.folder.absolute()))
    from typed_evals.promptfoo.scripts.embedded import Embedded, is_module

    module = code if path and is_module(path, code) else None
    key = (Embedded, source.path if module else None)
    return project.shared(key, lambda: Embedded(project.env, _chosen_limit(project), module))


def _which(project: Project, name: str) -> str | None:
    beside_config = shutil.which(project.folder / name) if Path(name).name != name else None
    found = beside_config or shutil.which(name, path=project.env.get("PATH"))
    return found and str(Path(found).absolute())


def _program(project: Project, name: str) -> str:
    if found := project.shared(("program", name), lambda: _which(project, name)):
        return found
    raise ScriptError(f"this needs `{name}`, which was not found. Install it, or put it on PATH.")


def _worker(project: Project, *command: str) -> Runtime:
    from typed_evals.promptfoo.scripts.worker import Worker

    return project.shared((Worker, command), lambda: Worker(command, {**os.environ, **project.env}))
