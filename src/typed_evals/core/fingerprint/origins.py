"""Tells the user's code from a library's, and digests code that is known by its files."""

import functools
import hashlib
import importlib.util
import re
import sys
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, FunctionType

from typed_evals.core.fingerprint.bytecode import code_digest, imports_in
from typed_evals.core.values import for_each_class

_NOT_USERS = (str(Path(__file__).parents[2]), str(Path(functools.__file__).parent), "<frozen")
_INSTALLED = re.compile(r".*[/\\](?:site|dist)-packages[/\\](\w*)[^/\\]*")


@functools.lru_cache(maxsize=4096)
def is_users_file(path: str | None) -> bool:
    return path is not None and not path.startswith(_NOT_USERS) and not _INSTALLED.match(path)


def file_of(module: object) -> str | None:
    """For a package with no `__init__.py`, its folder."""
    names = object.__getattribute__(module, "__dict__") if module is not None else {}
    return names.get("__file__") or next(iter(names.get("__path__", ())), None)


@for_each_class
def file_of_class(kind: type) -> str | None:
    return file_of(sys.modules.get(kind.__module__))


@for_each_class
def is_users_class(kind: type) -> bool:
    if kind.__module__ == "builtins":  # Also the module of a class that `exec` made.
        return any(type(member) is FunctionType for member in vars(kind).values())
    return kind.__module__ not in sys.modules or kind.__module__ == "__main__" or is_users_file(file_of_class(kind))


def is_our_class(kind: type) -> bool:
    return kind.__module__.startswith("typed_evals.")


def package_digest(file: str | None, *, always: bool = False) -> str | None:
    """Of the installed package that a file is in: always, or only if it may be the user's own application."""
    found = file and not file.startswith(_NOT_USERS[0]) and _INSTALLED.match(file)
    if not found or not (always or _is_from_source(found[0])):
        return None
    return _files_digest(found[0], sys.modules.get(found[1]))


@functools.cache
def _is_from_source(package: str) -> bool:
    """Whether it was installed from a folder or a repository. Conda notes that of all its packages."""
    for marker in Path(package).parent.glob(f"{Path(package).stem}*.dist-info/direct_url.json"):
        with suppress(OSError):
            return marker.with_name("INSTALLER").read_bytes().strip() != b"conda"
    return False


@functools.lru_cache(maxsize=64)
def _files_digest(package: str, _until_imported_again: object) -> str:
    files = sorted(Path(package).rglob("*.py")) or filter(Path.is_file, [Path(package)])
    return hashlib.sha256(b"".join(hashlib.sha256(file.read_bytes()).digest() for file in files)).hexdigest()


def add_imported(code: CodeType, package: str | None, digests: dict[str, str]) -> None:
    """Adds the user's modules that the code imports when it runs, and theirs in turn, without running any."""
    waiting = [(code, package)]
    for importer, its_package in waiting:
        for module, names in imports_in(importer):
            with suppress(ImportError, SyntaxError, ValueError):  # The task will say so, if it gets that far.
                module = importlib.util.resolve_name(module, its_package)
                for path in (module, *(f"{module}.{name}" for name in names)):
                    for name, file, parent in _sources(path):
                        if (part := f"the module {name}") in digests:
                            continue
                        if is_users_file(file) and (found := SourceFileLoader(name, file).get_code(name)):
                            digests[part] = code_digest(found)
                            waiting.append((found, parent))
                        elif installed := package_digest(file):
                            digests[part] = installed


def _sources(module: str) -> list[tuple[str, str, str]]:
    """The name, file and package of a module and of each package above it."""
    name, *below = module.split(".")
    spec: ModuleSpec | None = importlib.util.find_spec(name)
    found = []
    while spec is not None:
        folders = list(spec.submodule_search_locations or ())
        if spec.origin and spec.origin.endswith(".py"):
            found.append((name, spec.origin, name if folders else name.rpartition(".")[0]))
        # `find_spec` with the full name would import the packages above it.
        spec = PathFinder.find_spec(below[0], folders) if below else None
        name = ".".join([name, *below[:1]])
        below = below[1:]
    return found
