"""Evaluators as a file spells them: `Name`, `Name: first argument` or `Name: {arguments}`, with `using` beside it."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

from typed_evals.core.declared import DeclaredType
from typed_evals.core.evaluator import Configured, FunctionEvaluator, Not, as_evaluator
from typed_evals.core.values import preview
from typed_evals.files.portable import to_data
from typed_evals.files.registry import (
    Registry,
    annotation_of,
    holds_evaluators,
    is_required,
    name_in_files,
    parameters_of,
)
from typed_evals.files.shapes import plain
from typed_evals.files.source import Misfit, inside
from typed_evals.files.typed_values import Origin, ValueReader, is_null, unknown_key

USING = ("name", "weight", "threshold")
_CONNECTION_SETTINGS = ("base_url", "api_base", "api_key", "extra_headers")
_NO_CONNECTIONS = "A dataset file never names an endpoint or a key: give the run `judge=Model(...)` instead."


def read_evaluators(specs: Any, registry: Registry, origin: Origin) -> list[Any]:
    if is_null(specs):
        return []
    if not isinstance(specs, list | tuple):
        raise Misfit(f"expected a list of evaluators, such as [EqualsExpected], got {preview(specs)}")
    evaluators = []
    for index, spec in enumerate(specs):
        with inside(index):
            evaluators.append(_read(spec, registry, origin))
    return evaluators


def _read(spec: Any, registry: Registry, origin: Origin) -> Any:
    if isinstance(spec, str):
        return _build(registry.find(str(spec)), {})
    if type(spec) is dict and spec.keys() == {"name", "arguments"}:
        # The long form of pydantic-evals, in which a list holds the one positional argument.
        kind, given = registry.find(str(spec["name"])), spec["arguments"]
        arguments = dict(zip(parameters_of(kind), given, strict=False)) if type(given) is list else given
        with inside("arguments"):
            return _build(kind, _arguments(kind, {} if is_null(arguments) else arguments, registry, origin))
    names = [key for key in spec if key != "using"] if type(spec) is dict else []
    if len(names) != 1:
        raise Misfit(f"expected an evaluator's name, with any arguments indented under it, got {preview(spec)}")
    with inside(names[0]):
        kind = registry.find(str(names[0]))
        if kind is Not:
            evaluator = ~as_evaluator(_read(spec[names[0]], registry, origin))
        else:
            evaluator = _build(kind, _arguments(kind, spec[names[0]], registry, origin))
    if "using" not in spec:
        return evaluator
    with inside("using"):
        if type(spec["using"]) is not dict:
            raise Misfit(f"expected a mapping of {', '.join(USING)}, got {preview(spec['using'])}")
        settings = _keywords(Configured, spec["using"], USING, registry, origin)
        return _guarded(lambda: as_evaluator(evaluator).using(**settings))


def _arguments(kind: Any, given: Any, registry: Registry, origin: Origin) -> dict[str, Any]:
    parameters = parameters_of(kind)
    if type(given) is dict:
        return _keywords(kind, given, list(parameters), registry, origin)
    first = next(iter(parameters.values()), None)
    if is_null(given) and not (first and is_required(first)):
        return {}
    if first is None:
        raise Misfit(f"it takes no arguments, got {preview(given)}")
    return {first.name: _argument(kind, first.name, given, registry, origin)}


def _keywords(
    kind: Any, given: dict[str, Any], valid: Sequence[str], registry: Registry, origin: Origin
) -> dict[str, Any]:
    _refuse_connections(given)
    arguments = {}
    for name, value in given.items():
        if name not in valid:
            raise unknown_key(name, list(valid), "argument")
        with inside(name):
            arguments[str(name)] = _argument(kind, name, value, registry, origin)
    return arguments


def _argument(kind: Any, name: str, value: Any, registry: Registry, origin: Origin) -> Any:
    if holds_evaluators(kind, name):
        if name == "evaluator":
            return as_evaluator(_read(value, registry, origin))
        return list(map(as_evaluator, read_evaluators(value, registry, origin)))
    read = _reader(kind, name, origin).read(value)
    # A whole number stays as it was written, so that saving the file again changes nothing.
    return whole if type(read) is float and type(whole := plain(value)) is int and whole == read else read


@functools.lru_cache(maxsize=1024)
def _reader(kind: type, name: str, origin: Origin) -> ValueReader:
    return ValueReader(DeclaredType(annotation_of(kind, name)), origin)


def _refuse_connections(arguments: dict[str, Any]) -> None:
    settings = arguments.get("model_settings")
    for name in _CONNECTION_SETTINGS:
        if name in arguments or (type(settings) is dict and name in settings):
            raise Misfit(_NO_CONNECTIONS, *([name] if name in arguments else ["model_settings", name]))
    model = arguments.get("model")
    if type(model) is dict or (type(model) is str and "://" in model):
        raise Misfit(f"`model` is an id, such as openai:chat:gpt-4.1. {_NO_CONNECTIONS}", "model")


def _build(kind: Any, arguments: dict[str, Any]) -> Any:
    for name, field in parameters_of(kind).items():
        if is_required(field) and name not in arguments:
            raise Misfit(f"{name_in_files(kind)} needs the argument `{name}`.")
    return _guarded(lambda: kind(**arguments)) if isinstance(kind, type) else kind


def _guarded(make: Any) -> Any:
    try:
        return make()
    except (ValueError, TypeError) as error:
        raise Misfit(str(error)) from error


def write_evaluators(evaluators: Sequence[Any], met: dict[Any, None]) -> list[Any]:
    """The classes and functions that the specs name are added to `met`."""
    specs = []
    for index, evaluator in enumerate(evaluators):
        with inside(index):
            specs.append(_write(evaluator, met))
    return specs


def _write(evaluator: Any, met: dict[Any, None]) -> Any:
    kind = type(evaluator)
    if kind is Configured:
        settings = {name: value for name in USING if (value := getattr(evaluator, name)) is not None}
        return _with_using(_write(evaluator.evaluator, met), settings)
    if kind is Not:
        return {"Not": _write(evaluator.evaluator, met)}
    if kind is FunctionEvaluator:
        name = evaluator.evaluation_name
        return _with_using(_write(evaluator.function, met), {"name": name} if name else {})
    named = kind if dataclasses.is_dataclass(kind) else evaluator
    if not getattr(named, "__name__", "").isidentifier():
        raise Misfit(f"{preview(evaluator)} cannot be named in a file. Make it a dataclass, or a function with `def`.")
    met[named] = None
    with inside(name := name_in_files(named)):
        arguments = _written_arguments(evaluator, named, met)
    if not arguments:
        return name
    first = next(iter(parameters_of(named).values()))
    is_short = list(arguments) == [first.name] and is_required(first) and type(arguments[first.name]) is not dict
    return {name: arguments[first.name] if is_short else arguments}


def _with_using(spec: Any, settings: dict[str, Any]) -> Any:
    if not settings:
        return spec
    mapping = {spec: {}} if isinstance(spec, str) else spec
    return mapping | {"using": mapping.get("using", {}) | settings}


def _written_arguments(evaluator: Any, kind: Any, met: dict[Any, None]) -> dict[str, Any]:
    arguments = {}
    for name, field in parameters_of(kind).items():
        value = getattr(evaluator, name)
        default = field.default if field.default_factory is dataclasses.MISSING else field.default_factory()
        if type(value) is type(default) and value == default:
            continue
        with inside(name):
            if holds_evaluators(kind, name):
                arguments[name] = (_write if name == "evaluator" else write_evaluators)(value, met)
            else:
                arguments[name] = to_data(_model_as_id(value))
    _refuse_connections(arguments)
    return arguments


def _model_as_id(value: Any) -> Any:
    from typed_evals.models.model import Model

    if not isinstance(value, Model):
        return value
    if vars(value) != vars(Model(value.id)):
        raise Misfit(f"a file holds only a model's id, and any settings in `model_settings`. {_NO_CONNECTIONS}")
    return value.id
