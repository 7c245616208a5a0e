"""Makes cases from the mappings that a file holds."""

import functools
import inspect
from collections.abc import Iterable, Sequence
from types import CodeType
from typing import Any, Literal, TypeAlias

from typed_evals.core.admission import AnyCase, Types
from typed_evals.core.case import Case, Control
from typed_evals.core.declared import DeclaredType
from typed_evals.core.errors import DatasetError, SetupError
from typed_evals.core.evaluator import FunctionEvaluator, as_evaluator, walk_evaluators
from typed_evals.core.missing import MISSING
from typed_evals.core.records import FailureKind
from typed_evals.core.values import preview
from typed_evals.files.cells import Cell
from typed_evals.files.registry import Registry
from typed_evals.files.shapes import plain
from typed_evals.files.source import Misfit, inside
from typed_evals.files.typed_values import Origin, ValueReader, is_null, unknown_key

NullExpected: TypeAlias = Literal["missing", "value"]

CASE_KEYS = ("inputs", "name", "expected_output", "metadata", "evaluators", "controls", "critical")
_CASE_KEYS = frozenset(CASE_KEYS)
_CONTROL_KEYS = ("name", "output", "passes", "kind")
_BOOL = ValueReader(DeclaredType(bool), "spelt")
_KIND = ValueReader(DeclaredType(FailureKind), "spelt")


def check_keys(data: Any, valid: Sequence[str], required: Iterable[str] = ()) -> None:
    if not isinstance(data, dict):
        raise Misfit(f"expected a mapping with keys such as `{'`, `'.join(valid[:3])}`, got {preview(data)}")
    for key in data:
        if key not in valid:
            raise unknown_key(key, list(valid))
    for key in required:
        if key not in data:
            raise Misfit(f"`{key}` is missing or empty.")


def read_name(name: Any) -> str | None:
    if is_null(name):
        return None
    if not isinstance(name, str) and type(name) is not int:
        raise Misfit(f"expected text, got {preview(name)}", "name")
    return name.strip() if isinstance(name, Cell) else str(name)


class CaseReader:
    def __init__(self, types: Types, origin: Origin, registry: Registry, null_expected: NullExpected | None) -> None:
        if null_expected not in (None, "missing", "value"):
            raise SetupError(f'`null_expected` is "missing" or "value", not {null_expected!r}.')
        self.inputs, self.output, self.metadata = (ValueReader(declared, origin) for declared in types)
        self._origin: Origin = origin
        self._registry = registry
        self._null_expected = null_expected
        self.shared_evaluators: Sequence[Any] = ()
        self.spells_out_empty_fields = False
        """Whether the file has the empty fields that pydantic-evals writes, and this library never does."""

    def read(self, data: Any) -> AnyCase:
        """Raises `Misfit`."""
        if type(data) is not dict or not _CASE_KEYS.issuperset(data) or "inputs" not in data:
            check_keys(data, CASE_KEYS, ["inputs"])
        name = data.get("name")
        name = name if type(name) is str else read_name(name)
        optional: dict[str, Any] = {}
        # One `try` for all the fields, since `inside` would cost more than reading them does.
        try:
            inputs = self.inputs.read(data[key := "inputs"])
            if (key := "metadata") in data and not is_null(data[key]):
                optional[key] = self.metadata.read(data[key])
            if data.get(key := "evaluators"):
                optional[key] = self.read_evaluators(data[key])
            if data.get(key := "controls"):
                optional[key] = self._controls(data[key])
            if (key := "critical") in data:
                optional[key] = _BOOL.read(data[key])
            expected = data.get(key := "expected_output", MISSING)
            if is_null(expected):
                expected = self._null(data, optional.get("evaluators", ()))
            elif expected is not MISSING:
                expected = self.output.read(expected)
        except Misfit as misfit:
            raise misfit.under(key) from misfit.__cause__
        return Case(name=name, inputs=inputs, expected_output=expected, **optional)

    def read_evaluators(self, specs: Any) -> list[Any]:
        from typed_evals.files.evaluator_specs import read_evaluators

        if isinstance(specs, Cell):
            specs = specs if type(specs := _cell_as_yaml(specs)) is list else [specs]
        return list(map(as_evaluator, read_evaluators(specs, self._registry, self._origin)))

    def _null(self, data: dict[str, Any], own_evaluators: Sequence[Any]) -> Any:
        """What `expected_output: null` means: `None`, or that there is no expected output."""
        if self._null_expected == "missing" or (self._null_expected is None and not self.output.admits_none):
            return MISSING
        if self._null_expected or not (self.spells_out_empty_fields and "metadata" in data and "evaluators" in data):
            return self.output.read(None)
        for evaluator in walk_evaluators([*own_evaluators, *self.shared_evaluators]):
            if _reads_expected_output(evaluator):
                raise Misfit(
                    "this null is ambiguous. The file looks like one from pydantic-evals, which writes null where a "
                    f"case has no expected output, but {evaluator.get_default_evaluation_name()} would compare with "
                    'it. Pass null_expected="missing" if it means that, or null_expected="value" if None is the answer.'
                )
        return MISSING

    def _controls(self, items: Any) -> list[Control]:
        items = _cell_as_yaml(items) if isinstance(items, Cell) else items
        if not (isinstance(items, list | tuple) or is_null(items)):
            raise Misfit(f"expected a list of controls, got {preview(items)}")
        controls = []
        for index, item in enumerate(() if is_null(items) else items):
            with inside(index):
                controls.append(self._control(item))
        return controls

    def _control(self, data: Any) -> Control:
        check_keys(data, _CONTROL_KEYS, ["output", "passes"])
        with inside("passes"):
            passes = _BOOL.read(data["passes"])
        with inside("kind"):
            kind = None if is_null(data.get("kind")) else _KIND.read(data["kind"])
        # A bad answer may be bad in its form, so the declared type must not mend it.
        output = self.output.read_if_it_fits(data["output"] if passes else plain(data["output"]))
        try:
            return Control(output=output, passes=passes, kind=kind, name=read_name(data.get("name")))
        except DatasetError as error:
            raise Misfit(str(error)) from None


def _cell_as_yaml(cell: Cell) -> Any:
    from typed_evals.files.yaml_reader import parse_yaml

    try:
        return parse_yaml(str(cell), "in the cell", {})
    except DatasetError as error:
        raise Misfit(str(error)) from None


def _reads_expected_output(evaluator: Any) -> bool:
    if (included := getattr(evaluator, "include_expected_output", None)) is not None:
        return bool(included)
    owner: Any = evaluator.function if type(evaluator) is FunctionEvaluator else type(evaluator)
    return _mentions_expected_output(owner)


@functools.lru_cache(maxsize=256)
def _mentions_expected_output(owner: Any) -> bool:
    """Whether the methods of a class, or a function, or the helpers beside them, name that attribute."""
    members = (
        [member for base in owner.__mro__ for member in vars(base).values()] if inspect.isclass(owner) else [owner]
    )
    for function in filter(inspect.isfunction, members):
        names = _names_in(function.__code__)
        helpers = filter(inspect.isfunction, map(function.__globals__.get, names))
        if "expected_output" in names.union(*(_names_in(helper.__code__) for helper in helpers)):
            return True
    return False


def _names_in(code: CodeType) -> set[str]:
    return set(code.co_names).union(*(_names_in(inner) for inner in code.co_consts if isinstance(inner, CodeType)))
