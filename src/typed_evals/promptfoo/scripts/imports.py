"""Finds the project's own files that a script imports, by reading it and without running it."""

import ast
import re
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path

_JAVASCRIPT = re.compile(r"""\b(?:require|import|from)\s*\(?\s*["'](\.\.?/[^"'\n]*)["']""")
_RUBY = re.compile(r"""\brequire_relative\s*\(?\s*["']([^"'\n]+)["']""")
_JAVASCRIPT_ENDINGS = ("", ".js", ".json", ".ts", "/index.js", "/index.ts")


def code_with_imports(script: Path) -> list[bytes]:
    """The script's bytes, then those of each file that it imports, at any remove."""
    found, waiting = {script: script.read_bytes()}, [script]
    while waiting:
        path = waiting.pop()
        for imported in _imported_by(path, found[path], script.parent):
            if imported not in found:
                found[imported] = imported.read_bytes()
                waiting.append(imported)
    return list(found.values())


def javascript_imports(path: Path, code: str) -> dict[str, Path]:
    """By the relative path as it is written."""
    found = {}
    for name in _JAVASCRIPT.findall(code):
        choices = [*(name + ending for ending in _JAVASCRIPT_ENDINGS), re.sub(r"js$", "ts", name)]
        if file := next(_existing(path.parent / choice for choice in choices), None):
            found[name] = file
    return found


def _imported_by(path: Path, code: bytes, script_folder: Path) -> Iterable[Path]:
    if path.suffix == ".py":
        return _existing(_python_choices(path, code, script_folder))
    text = code.decode("utf-8", "replace")
    if path.suffix == ".rb":
        return _existing(path.parent / f"{name.removesuffix('.rb')}.rb" for name in _RUBY.findall(text))
    return javascript_imports(path, text).values() if path.suffix.endswith(("js", "ts")) else ()


def _existing(paths: Iterable[Path]) -> Iterator[Path]:
    return (path.resolve() for path in paths if path.is_file())


def _python_choices(path: Path, code: bytes, script_folder: Path) -> Iterator[Path]:
    """The folder above counts too, since scripts often put it on `sys.path` to reach the application."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(code)
    except (SyntaxError, ValueError):
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            level, module = getattr(node, "level", 0), getattr(node, "module", None) or ""
            for folder in path.parents[level - 1 : level] if level else (script_folder, script_folder.parent):
                for alias in node.names:
                    yield from _files_of_module(folder, f"{module}.{alias.name}")


def _files_of_module(folder: Path, dotted: str) -> Iterator[Path]:
    for name in filter(str.isidentifier, dotted.split(".")):
        yield folder / f"{name}.py"
        folder /= name
        yield folder / "__init__.py"
