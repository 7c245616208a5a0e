"""Cases with their evaluators: the front door of the library."""

from __future__ import annotations

import dataclasses
import operator
import os
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeAlias, Unpack, get_args, overload

from typing_extensions import TypeVar

from typed_evals.core.adapters import type_name
from typed_evals.core.admission import Admission, StreamedCases, Types
from typed_evals.core.case import Case, Control
from typed_evals.core.declared import DeclaredType
from typed_evals.core.errors import DatasetError, SetupError, did_you_mean
from typed_evals.core.evaluator import EvaluatorLike, InputsT, MetadataT, OutputT, as_evaluator, name_of
from typed_evals.core.missing import MISSING, Missing
from typed_evals.core.records import Analysis, CaseResult, RunInfo
from typed_evals.core.strict_json import strict_json
from typed_evals.engine.plan import UNNAMED, Plan
from typed_evals.options import GradingOptions, RunOptions
from typed_evals.report import EvaluationReport, PathLike
from typed_evals.running import run_plan, run_plan_async

if TYPE_CHECKING:
    from typed_evals.controls import ControlsResult
    from typed_evals.evaluators.analyses import ReportEvaluator
    from typed_evals.files.datasets import Contents, ReadOptions
    from typed_evals.files.writing import WriteOptions

RawT = TypeVar("RawT")
_In = TypeVar("_In")
_Out = TypeVar("_Out")

Task: TypeAlias = Callable[[_In], Awaitable[_Out]] | Callable[[_In], _Out]
Tasks: TypeAlias = Task[_In, _Out] | Mapping[str, Task[_In, _Out]]


class Dataset(Generic[InputsT, OutputT, MetadataT]):
    """`Dataset[Inputs, Output, Metadata]` checks its cases, and the task's outputs, against those types.

    `cases` may be any iterable. One that is not a collection, such as a generator, is streamed.
    """

    types: ClassVar[Types] = (DeclaredType(), DeclaredType(), DeclaredType())

    if not TYPE_CHECKING:

        def __class_getitem__(cls, arguments):
            # An ordinary generic alias would hide the types from __init__ and from class methods.
            alias = super().__class_getitem__(arguments)
            return alias if alias.__parameters__ or cls is not Dataset else _with_types(get_args(alias))

    def __init__(
        self,
        *,
        cases: Iterable[Case[InputsT, OutputT, MetadataT]] = (),
        evaluators: Sequence[EvaluatorLike[InputsT, OutputT, MetadataT]] = (),
        name: str | None = None,
        report_evaluators: Sequence[ReportEvaluator] = (),
    ) -> None:
        self.name = str(name or UNNAMED)
        self.evaluators = list(map(as_evaluator, evaluators))
        self.report_evaluators = list(report_evaluators)
        self._admission = Admission(self.types)
        self._stream = None if isinstance(cases, Collection) else StreamedCases(cases, self.types)
        self._cases: list[Case[InputsT, OutputT, MetadataT]] = [] if self._stream else self._admission.all(cases)
        self._admitted = self._cases.copy()

    @property
    def cases(self) -> list[Case[InputsT, OutputT, MetadataT]]:
        """The cases, each with a name. For streamed cases, this reads them all into memory."""
        if self._stream is not None:
            self._cases, self._stream = list(self._stream), None
        return self._cases

    @cases.setter
    def cases(self, cases: Iterable[Case[InputsT, OutputT, MetadataT]]) -> None:
        self._cases, self._stream = list(cases), None

    def _checked_cases(self) -> list[Case[InputsT, OutputT, MetadataT]]:
        """The list is the user's to change, so it is checked again if it has been."""
        cases = self.cases
        if len(cases) != len(self._admitted) or not all(map(operator.is_, cases, self._admitted)):
            self._admission = Admission(self.types)
            self._admitted = self._admission.all(cases)
            cases[:] = self._admitted
        return cases

    def add_case(
        self,
        *,
        inputs: InputsT,
        name: str | None = None,
        expected_output: OutputT | Missing = MISSING,
        metadata: MetadataT | None = None,
        evaluators: Sequence[EvaluatorLike[InputsT, OutputT, MetadataT]] = (),
        controls: Sequence[Control] = (),
        critical: bool = False,
    ) -> None:
        case = Case[Any, Any, Any](
            name=name,
            inputs=inputs,
            expected_output=expected_output,
            metadata=metadata,
            evaluators=evaluators,
            controls=controls,
            critical=critical,
        )
        if len(self.cases) != len(self._admitted) or name in self._admission.names:
            self._checked_cases()
        admitted = self._admission.one(case, len(self._cases) + 1)
        self._cases.append(admitted)
        self._admitted.append(admitted)

    def add_evaluator(
        self, evaluator: EvaluatorLike[InputsT, OutputT, MetadataT], specific_case: str | None = None
    ) -> None:
        """For every case, or for the one of that name."""
        if specific_case is None:
            self.evaluators.append(as_evaluator(evaluator))
            return
        index = self._admission.names.get(specific_case)
        if index is None or self.cases[index : index + 1] != [self._admitted[index]]:
            self._checked_cases()
            index = self._admission.names.get(specific_case)
        if index is None:
            raise DatasetError(
                f"There is no case {specific_case!r}.{did_you_mean(specific_case, self._admission.names)}"
            )
        case = self._cases[index]
        changed = dataclasses.replace(case, evaluators=(*case.evaluators, as_evaluator(evaluator)))
        self._cases[index] = self._admitted[index] = changed

    def plan(self, task: Any, parse: Callable[[Any], Any] | None = None, task_name: str | None = None) -> Plan:
        """What the engine runs. For front ends."""
        variants = dict(task) if isinstance(task, Mapping) else {str(task_name or name_of(task)): task}
        if not variants:
            raise SetupError("There is no task to run: the mapping of variants is empty.")
        for name, each in variants.items():
            if not isinstance(name, str) or not callable(each):
                raise SetupError(f"A task is a function of the inputs, or a mapping of names to those, not {each!r}.")
        if parse is strict_json:
            raise SetupError("`strict_json` makes a parser. Call it with the output type: `parse=strict_json(T)`.")
        if parse is not None and not callable(parse):
            raise SetupError(f"`parse` must be a function of the task's output, such as strict_json(T), not {parse!r}.")
        return Plan(
            self.name,
            self._stream or self._checked_cases().copy(),
            variants,
            tuple(map(as_evaluator, self.evaluators)),
            self.types[1],
            parse,
            analyse=self._analyse if self.report_evaluators else None,
        )

    def _analyse(self, info: RunInfo, cases: Sequence[CaseResult]) -> Sequence[Analysis]:
        from typed_evals.evaluators.analyses import analyse

        return analyse(self.report_evaluators, EvaluationReport(info, cases))

    @overload
    def evaluate_sync(
        self, task: Tasks[InputsT, OutputT], *, parse: None = None, **options: Unpack[RunOptions]
    ) -> EvaluationReport[InputsT, OutputT, MetadataT]: ...
    @overload
    def evaluate_sync(
        self, task: Tasks[InputsT, RawT], *, parse: Task[RawT, OutputT], **options: Unpack[RunOptions]
    ) -> EvaluationReport[InputsT, OutputT, MetadataT]: ...
    def evaluate_sync(
        self, task: Any, *, parse: Any = None, **options: Unpack[RunOptions]
    ) -> EvaluationReport[InputsT, OutputT, MetadataT]:
        """Run a task, or several side by side, on every case. It also works inside a running event loop."""
        return run_plan(self.plan(task, parse, options.get("task_name")), **options)

    @overload
    async def evaluate(
        self, task: Tasks[InputsT, OutputT], *, parse: None = None, **options: Unpack[RunOptions]
    ) -> EvaluationReport[InputsT, OutputT, MetadataT]: ...
    @overload
    async def evaluate(
        self, task: Tasks[InputsT, RawT], *, parse: Task[RawT, OutputT], **options: Unpack[RunOptions]
    ) -> EvaluationReport[InputsT, OutputT, MetadataT]: ...
    async def evaluate(
        self, task: Any, *, parse: Any = None, **options: Unpack[RunOptions]
    ) -> EvaluationReport[InputsT, OutputT, MetadataT]:
        """Like `evaluate_sync`, with async tasks and evaluators on the caller's event loop."""
        return await run_plan_async(self.plan(task, parse, options.get("task_name")), **options)

    def rescore(
        self,
        report: EvaluationReport | PathLike | Mapping[str, Any],
        *,
        parse: Task[Any, OutputT] | None = None,
        columns: Mapping[str, str | None] | None = None,
        **options: Unpack[GradingOptions],
    ) -> EvaluationReport[InputsT, OutputT, MetadataT]:
        """Grade outputs that exist already, with no task call.

        They come from a report, its file, a stored run's id, a file of outputs, or a mapping by case name.
        """
        from typed_evals.rescoring import rescore

        return rescore(self.plan(str, parse), report, columns, options)

    def check_controls(
        self, *, parse: Task[Any, OutputT] | None = None, mutants: bool = True, **options: Unpack[GradingOptions]
    ) -> ControlsResult:
        """Test the evaluators on each case's controls, and on mutants of its expected output, with no task call."""
        from typed_evals.controls import check_controls

        return check_controls(self.plan(str, parse), mutants, options)

    @classmethod
    def from_file(cls, path: str | os.PathLike[str], fmt: str | None = None, **options: Unpack[ReadOptions]) -> Self:
        """YAML, JSON, JSON Lines, CSV, TSV or xlsx, by the suffix unless `fmt` is given."""
        from typed_evals.files.datasets import read_file

        return cls._holding(read_file(path, cls.types, fmt, **options))

    @classmethod
    def from_text(
        cls, contents: str, fmt: str = "yaml", default_name: str | None = None, **options: Unpack[ReadOptions]
    ) -> Self:
        from typed_evals.files.datasets import read_text

        return cls._holding(read_text(contents, cls.types, fmt, default_name, **options))

    @classmethod
    def from_dict(cls, data: Any, default_name: str | None = None, **options: Unpack[ReadOptions]) -> Self:
        from typed_evals.files.datasets import read_data

        return cls._holding(read_data(data, cls.types, default_name, **options))

    @classmethod
    def from_frame(cls, frame: Any, name: str | None = None, **options: Unpack[ReadOptions]) -> Self:
        """From a pandas or Polars data frame."""
        from typed_evals.files.datasets import read_frame

        return cls._holding(read_frame(frame, cls.types, name, **options))

    @classmethod
    def _holding(cls, contents: Contents) -> Self:
        dataset = cls(name=contents.name, evaluators=contents.evaluators, report_evaluators=contents.report_evaluators)
        # The reader has made the values of the declared types, so only the names are left to check.
        if isinstance(contents.cases, Sequence):
            dataset._cases = dataset._admission.all(contents.cases, typed=True)
            dataset._admitted = dataset._cases.copy()
        else:
            dataset._stream = StreamedCases(contents.cases, cls.types, typed=True)
        return dataset

    def to_file(self, path: str | os.PathLike[str], fmt: str | None = None, **options: Unpack[WriteOptions]) -> None:
        from typed_evals.files.datasets import Contents
        from typed_evals.files.writing import write_file

        cases = self._stream or self._checked_cases()
        evaluators = list(map(as_evaluator, self.evaluators))
        write_file(Contents(self.name, cases, evaluators, self.report_evaluators), path, self.types, fmt, **options)

    @classmethod
    def model_json_schema_with_evaluators(
        cls, custom_evaluator_types: Sequence[type] = (), custom_report_evaluator_types: Sequence[type] = ()
    ) -> dict[str, Any]:
        """The JSON Schema of this dataset's files, for editors."""
        from typed_evals.files.schema import json_schema

        return json_schema(cls.types, custom_evaluator_types, custom_report_evaluator_types)

    def __eq__(self, other: object) -> bool:
        compared = ("name", "cases", "evaluators", "report_evaluators")
        return isinstance(other, Dataset) and all(getattr(self, each) == getattr(other, each) for each in compared)

    def __repr__(self) -> str:
        cases = "streamed" if self._stream else len(self._cases)
        return f"{type(self).__name__}(name={self.name!r}, cases=<{cases}>, evaluators={self.evaluators!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        kind = type(self)
        spelt = (
            tuple(each.annotation for each in self.types)
            if kind.__bases__ == (Dataset,) and "[" in kind.__name__
            else kind
        )
        return _unpickled, (spelt,), self.__dict__


def _unpickled(kind: Any) -> Any:
    return object.__new__(_with_types(kind) if isinstance(kind, tuple) else kind)


def _with_types(arguments: tuple[Any, ...]) -> type:
    filled = (*arguments, Any, Any)[:3]
    name = f"Dataset[{', '.join(map(type_name, arguments))}]"
    return type(name, (Dataset,), {"types": tuple(map(DeclaredType, filled)), "__module__": __name__})
