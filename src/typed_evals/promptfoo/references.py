"""Reads a YAML or JSON file of a project, with each `$ref` replaced by what it points to."""

from pathlib import Path
from typing import Any
from urllib.parse import unquote

from typed_evals.core.errors import did_you_mean
from typed_evals.promptfoo.location import Where
from typed_evals.promptfoo.project import FILE, Project
from typed_evals.promptfoo.spec import Located

_MAY_HOLD_SCHEMAS = frozenset({"value", "config", "vars", "metadata", "options"})


def read_document(project: Project, reference: str, where: Where) -> Located:
    path, data = project.path(reference, where), project.read_data(reference, where)
    if "$ref" in project.read_text(reference, where) and not project.is_on("PROMPTFOO_DISABLE_REF_PARSER"):
        data = _Resolver(project).resolve(data, Where(path))
    return data, Where(path)


def listed(project: Project, value: Any, where: Where) -> list[Located]:
    """The items of a list, or a lone value. An item that names YAML or JSON files stands for their items."""
    return _listed(project, value, where, ())


def _listed(project: Project, value: Any, where: Where, inside: tuple[Where, ...]) -> list[Located]:
    if isinstance(value, list):
        return [each for index, item in enumerate(value) for each in _listed(project, item, where / index, inside)]
    if not (isinstance(value, str) and value.startswith(FILE) and value.endswith((".yaml", ".yml", ".json", "}"))):
        return [] if value is None else [(value, where)]
    if where in inside:
        raise where.error(f"{value} refers to itself.")
    documents = [read_document(project, name, where) for name in project.matches(value, where)]
    return [each for data, place in documents for each in _listed(project, data, place, (*inside, where))]


class _Resolver:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._resolved: dict[int, Any] = {}
        """By identity, so that what was one object stays one, and is compiled once."""
        self._open: set[int] = set()

    def resolve(self, data: Any, where: Where) -> Any:
        if not isinstance(data, dict | list):
            return data
        if id(data) not in self._resolved:
            if id(data) in self._open:
                raise where.error("A `$ref` leads back to this place.")
            self._open.add(id(data))
            self._resolved[id(data)] = self._copy(data, where)
            self._open.remove(id(data))
        return self._resolved[id(data)]

    def _copy(self, data: dict[str, Any] | list[Any], where: Where) -> Any:
        if isinstance(data, list):
            return [self.resolve(item, where / index) for index, item in enumerate(data)]
        copy = {key: self.resolve(item, where / key) for key, item in data.items()}
        if not isinstance(copy.get("$ref"), str) or not (found := self._find(copy["$ref"], where)):
            return copy
        del copy["$ref"]
        target = self.resolve(*found)
        return {**target, **copy} if copy and isinstance(target, dict) else target

    def _find(self, reference: str, where: Where) -> Located | None:
        """`None` for a reference that belongs to a JSON Schema, and means something only inside it."""
        project, source = self._project, Path(where.source)
        name, _, pointer = reference.removeprefix(FILE).partition("#")
        may_be_in_schema = not _MAY_HOLD_SCHEMAS.isdisjoint(where.keys)
        if may_be_in_schema and ("://" in name or not (name or pointer)):
            return None
        if name:
            beside = source.parent / name
            files = [beside if beside.is_file() else project.path(name, where)]
        else:
            files = [source, *project.config_files]
        steps = [unquote(step).replace("~1", "/").replace("~0", "~") for step in pointer.split("/")[1:]]
        advice = ""
        for file in files:
            data, place = project.read_data(str(file), where), Where(file)
            for step in steps:
                if isinstance(data, list) and step.isdecimal() and int(step) < len(data):
                    data, place = data[int(step)], place / int(step)
                elif isinstance(data, dict) and step in data:
                    data, place = data[step], place / step
                else:
                    advice = did_you_mean(step, data if isinstance(data, dict) else ())
                    break
            else:
                return data, place
        if may_be_in_schema and not name:
            return None
        raise (where / "$ref").error(f"The `$ref` {reference!r} points to nothing.{advice}")
