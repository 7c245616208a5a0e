"""The evaluators that a file may name, and the arguments that each takes. Nothing in a file causes an import."""

import dataclasses
import functools
import inspect
import typing
from collections.abc import Sequence
from typing import Any

from typed_evals import evaluators as built_in
from typed_evals.core.errors import SetupError, did_you_mean
from typed_evals.core.evaluator import Composite, Evaluator, FunctionEvaluator, Not
from typed_evals.files.source import Misfit

_BUILT_IN = frozenset(dir(built_in))


class Registry:
    """Of the evaluators of cases or, with `for_reports`, of whole reports."""

    def __init__(self, custom: Sequence[Any] = (), *, for_reports: bool = False) -> None:
        self._for_reports = for_reports
        self._option = "custom_report_evaluator_types" if for_reports else "custom_evaluator_types"
        self._custom: dict[str, Any] = {}
        for kind in custom:
            if not (self._can_be_named(kind) or inspect.isfunction(kind)):
                wanted = f"functions, and dataclasses that derive from {self._base.__name__}"
                raise SetupError(f"`{self._option}` takes {wanted}, not {kind!r}.")
            if self._custom.setdefault(name_in_files(kind), kind) is not kind:
                raise SetupError(f"`{self._option}` has two evaluators named {name_in_files(kind)}. Rename one.")

    @property
    def _base(self) -> type:
        if not self._for_reports:
            return Evaluator
        from typed_evals.evaluators.analyses import ReportEvaluator

        return ReportEvaluator

    def _can_be_named(self, kind: Any) -> bool:
        is_evaluator = isinstance(kind, type) and issubclass(kind, self._base)
        return is_evaluator and dataclasses.is_dataclass(kind) and not inspect.isabstract(kind)

    def _lookup(self, name: str) -> Any:
        if name in self._custom:
            return self._custom[name]
        kind = Not if name == "Not" else getattr(built_in, name) if name in _BUILT_IN else None
        return kind if self._can_be_named(kind) and kind is not FunctionEvaluator else None

    def find(self, name: str) -> Any:
        """A class or a function."""
        if (kind := self._lookup(name)) is None:
            hint = did_you_mean(name, self.all())
            raise Misfit(f"unknown evaluator {name!r}.{hint} One of your own must be passed in `{self._option}`.")
        return kind

    def all(self) -> dict[str, Any]:
        found = {name: self._lookup(name) for name in sorted({*_BUILT_IN, "Not", *self._custom})}
        return {name: kind for name, kind in found.items() if kind is not None}


def name_in_files(kind: Any) -> str:
    own = getattr(kind, "get_serialization_name", None)
    return str(own() if own else kind.__name__)


def holds_evaluators(kind: type, name: str) -> bool:
    """Whether an argument is one evaluator, or a list of them, that this one is made of."""
    return name in ("evaluator", "evaluators") and issubclass(kind, Composite)


def is_required(field: dataclasses.Field[Any]) -> bool:
    return field.default is dataclasses.MISSING and field.default_factory is dataclasses.MISSING


@functools.lru_cache(maxsize=256)
def parameters_of(kind: Any) -> dict[str, dataclasses.Field[Any]]:
    """In the order of the constructor, so that the first is the one that `Name: value` sets."""
    fields = dataclasses.fields(kind) if isinstance(kind, type) else ()
    return {field.name: field for field in sorted(fields, key=lambda each: bool(each.kw_only)) if field.init}


@functools.lru_cache(maxsize=1024)
def annotation_of(kind: type, name: str) -> Any:
    """The type of one argument; `Any` if it names something that exists only for type checkers."""
    owner = next(base for base in kind.__mro__ if name in inspect.get_annotations(base))
    alone = type(
        "Alone", (), {"__annotations__": {name: parameters_of(kind)[name].type}, "__module__": owner.__module__}
    )
    try:
        return typing.get_type_hints(alone, include_extras=True)[name]
    except NameError:
        return Any
