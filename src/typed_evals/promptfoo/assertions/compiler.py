"""Turns the assertions of a test into its evaluators. What tests share is read once, and built once if it can be."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from typed_evals.core.errors import DatasetError, SetupError
from typed_evals.core.evaluator import RowEvaluator, require_number
from typed_evals.core.values import preview
from typed_evals.promptfoo.assertions.kind import AnyEvaluator, Assertion
from typed_evals.promptfoo.assertions.registry import COMPARING, NOT, SET, kind_of
from typed_evals.promptfoo.assertions.values import BuiltLate, Value, is_late
from typed_evals.promptfoo.assertions.wrappers import Asserted, Combined, NoAssertions, Transformed, Unusable
from typed_evals.promptfoo.location import Where
from typed_evals.promptfoo.project import FILE, Project, is_file_reference
from typed_evals.promptfoo.scripts import inline_script, is_script_reference, load_script, load_transform
from typed_evals.promptfoo.spec import Located, TestSpec
from typed_evals.promptfoo.templating import Template
from typed_evals.promptfoo.validation import Keys, check_keys

if TYPE_CHECKING:
    from typed_evals.promptfoo.scripts import Script

_SHOWN = frozenset({"type", "value", "threshold", "weight", "metric"})
_KEYS = Keys(
    _SHOWN | {"config", "provider", "rubricPrompt", "transform", "contextTransform", "normalizeUnicode"},
    {
        **dict.fromkeys(
            ("schema", "expected", "pattern", "rubric", "criteria"),
            "Did you mean `value`?",
        ),
        **dict.fromkeys(
            ("min", "max", "requiredElements", "allowedTables", "allowedColumns"), "Move it under `value`."
        ),
        **dict.fromkeys(("grader", "judge"), "Did you mean `provider`?"),
        **dict.fromkeys(("negate", "inverse"), "Put `not-` before the type."),
        **dict.fromkeys(("ignoreCase", "caseSensitive", "flags"), "Use `icontains`, or `(?i:...)` in a pattern."),
        "assert": "Only an `assert-set` holds other assertions.",
    },
)
_SET_KEYS = Keys(
    frozenset({"type", "assert", "threshold", "weight", "metric", "config", "transform"}),
    {**dict.fromkeys(("value", "assertions"), "Did you mean `assert`?"), "provider": "Move it to each assertion."},
)
_NO_ASSERTIONS = (NoAssertions(),)
_MOST_NESTED = 50


def compile_test(project: Project, test: TestSpec) -> tuple[AnyEvaluator, ...]:
    """Mistakes are noted with `project.refuse`, so that one message can name them all."""
    if not test.assertions:
        return _NO_ASSERTIONS
    evaluators = _compile_all(project, test.assertions, test, 0)
    if test.threshold is None and test.scoring_function is None:
        for evaluator in evaluators:
            if isinstance(evaluator, Asserted) and evaluator.weight:
                return tuple(evaluators)
    own = [each for each in evaluators if isinstance(each, Asserted)]
    rows = [each for each in evaluators if isinstance(each, RowEvaluator)]
    scoring = _scoring_function(project, *test.scoring_function) if test.scoring_function else None
    return (Combined(own, test.threshold, scoring), *rows) if own else tuple(rows)


def _scoring_function(project: Project, written: Any, where: Where) -> Script:
    if is_script_reference(written):
        return load_script(project, written, where, "get_assert")
    if isinstance(written, str) and not is_file_reference(written) and "(" in written:
        return inline_script(project, "javascript", written, ("namedScores", "context"), where)
    raise where.error("`assertScoringFunction` must name a function, as in file://scoring.py:combine.")


def _compile_all(project: Project, assertions: Iterable[Located], test: TestSpec, depth: int) -> list[AnyEvaluator]:
    known: dict[int | str, _Entry] = project.shared(_Entry, dict)
    evaluators: list[AnyEvaluator] = []
    for data, where in assertions:
        first_written = where
        try:
            if depth > _MOST_NESTED:
                raise SetupError(f"Assertions are nested more than {_MOST_NESTED} deep, or include themselves.")
            if type(data) is not dict:
                evaluators += _compile_all(project, _included(project, data, where), test, depth + 1)
                continue
            entry = known.get(id(data)) or _entry_like(project, known, data, where)
            first_written = entry.where
            evaluators.append(entry.shared or entry.compile(test, depth))
        except SetupError as error:
            project.refuse(where, _without_place(error, first_written))
    return evaluators


def _entry_like(project: Project, known: dict[int | str, _Entry], data: dict[str, Any], where: Where) -> _Entry:
    """Large suites repeat a few assertions word for word. A set is not shared, so that its members keep their lines."""
    key = id(data) if "assert" in data else repr(data)
    if key not in known:
        known[key] = known[id(data)] = _Entry(project, data, where)
    return known[key]


def _without_place(error: SetupError, where: Where) -> str:
    return str(error).removeprefix(f"{where}: ") if isinstance(error, DatasetError) else str(error)


def _included(project: Project, written: Any, where: Where) -> list[Located]:
    """A file of assertions, or a list inside the list, as YAML anchors leave it."""
    if is_file_reference(written) and not is_script_reference(written):
        written, where = project.read_data(written, where), Where(project.path(written, where))
        if isinstance(written, dict):
            return [(written, where)]
    if not isinstance(written, list) or not written:
        raise SetupError(f"An assertion is a mapping such as {{type: contains, value: Paris}}, not {preview(written)}.")
    return [(item, where / index) for index, item in enumerate(written)]


class _Entry:
    """One assertion as it was written. It keeps its mapping alive, whose `id` is how it is found."""

    shared: AnyEvaluator | None = None
    """Set once it is known to be the same for every test."""
    _value: Value | None = None
    _script: Script | None = None
    _transform: Script | None = None
    _metric: Template | None = None

    def __init__(self, project: Project, data: dict[str, Any], where: Where) -> None:
        self._project, self._data, self.where = project, data, where
        self._type = data.get("type")
        if not isinstance(self._type, str):
            raise SetupError(
                f"This assertion has no `type`: {preview(data)}. Write it as {{type: contains, value: x}}."
            )
        self._kind = None if self._type == SET else kind_of(self._type)
        # Results leave out the rest, in which a grader's key may stand.
        self._shown = data
        if not _SHOWN.issuperset(data):
            check_keys(project, data, where, _KEYS if self._kind else _SET_KEYS)
            self._shown = {key: item for key, item in data.items() if key in _SHOWN}
            if data.get("transform") not in (None, ""):
                self._transform = load_transform(project, data["transform"], where / "transform")
        if len(data) > 2 or "value" not in data:
            self._read_settings()
        self._read_value(data.get("value"))

    def __fingerprint__(self) -> Any:
        return self._data

    def _read_settings(self) -> None:
        require_number("weight", self._data.get("weight"), minimum=0)
        require_number("threshold", self._data.get("threshold"))
        if (metric := self._data.get("metric")) is not None:
            if not isinstance(metric, str):
                raise SetupError(f"`metric` must be a name, not {preview(metric)}.")
            self._metric = self._project.template(metric, self.where) if "{" in metric else None

    def _read_value(self, written: Any) -> None:
        if isinstance(written, str):
            if "{" not in written and not written.startswith((FILE, "package:")):
                return
            if self._kind and not self._kind.runs_value and is_script_reference(written):
                self._script = load_script(self._project, written, self.where, "get_assert")
                return
        if isinstance(written, str | list | dict):
            self._value = Value(self._project, written, self.where)

    def compile(self, test: TestSpec, depth: int) -> AnyEvaluator:
        kind, shown, metric = self._kind, self._shown, self._metric
        evaluator = self._evaluator(test) if kind else self._set(test, depth)
        if metric and not is_late(metric.names, test):
            shown, metric = {**shown, "metric": metric.render(test.variables)}, None
        if self._type in COMPARING:
            from typed_evals.promptfoo.assertions.rows import RowAsserted

            if self._transform:
                raise SetupError(f"`{self._type}` takes no `transform`. Move it to the test's `options`.")
            return RowAsserted(evaluator, shown)
        if self._transform:
            evaluator = Transformed(evaluator, self._transform)
        weight = shown.get("weight")
        negated = bool(kind and not kind.negates and shown["type"].startswith(NOT))
        keeps_score = bool(kind and kind.keeps_score)
        made = Asserted(evaluator, shown, 1.0 if weight is None else float(weight), negated, keeps_score, metric)
        if kind and not (kind.reads_test or self._metric or (self._value and self._value.names)):
            self.shared = made
        return made

    def _set(self, test: TestSpec, depth: int) -> AnyEvaluator:
        written = self._data.get("assert")
        if not written:
            raise SetupError("An `assert-set` with no assertions under `assert` would pass anything.")
        members = _compile_all(self._project, [(written, self.where / "assert")], test, depth + 1)
        if any(isinstance(member, RowEvaluator) for member in members):
            raise SetupError("`max-score` and `select-best` compare columns, so they cannot be in an `assert-set`.")
        return Combined(members, self._data.get("threshold"))

    def _evaluator(self, test: TestSpec) -> AnyEvaluator:
        value = self._value
        if self._script:
            return self._built_late(test, self._script)
        if value is None:
            return self._build(test, self._data.get("value"))
        value.require(test)
        if is_late(value.names, test):
            return self._built_late(test, value)
        resolved = value.resolve(test.variables)
        try:
            return self._build(test, resolved)
        except SetupError as error:
            if not value.names or isinstance(error, DatasetError):
                raise
            # Those of the stand-in are the assertion's own faults, whatever the variables hold.
            self._stand_in(test)
            self._project.warn(test.where, f"This test will be an error: {error}")
            return Unusable(str(error))

    def _built_late(self, test: TestSpec, value: Value | Script) -> AnyEvaluator:
        build = functools.partial(self._build, test)
        return BuiltLate(build, value, self._project, self._data.get("config"), self._stand_in(test))

    def _stand_in(self, test: TestSpec) -> AnyEvaluator | None:
        return self._build(test, self._kind.stand_in) if self._kind and self._kind.stand_in is not None else None

    def _build(self, test: TestSpec, value: Any) -> AnyEvaluator:
        assert self._kind is not None
        data, name = self._data, self._data["type"].removeprefix(NOT)
        assertion = Assertion(
            name, name != self._type, value, data.get("threshold"), data, self.where, test, self._project
        )
        return self._kind.build(assertion)
