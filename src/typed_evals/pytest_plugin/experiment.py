"""One test's share of the session: the many runs of the engine that make it up look like one in Logfire."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from typed_evals.core.records import Analysis, CaseResult, RunInfo
from typed_evals.engine.journal import Journal
from typed_evals.pytest_plugin.storing import LiveStore, Placing

if TYPE_CHECKING:
    from typed_evals.tracing.live import LiveTracer

Analyse = Callable[[RunInfo, Sequence[CaseResult]], Sequence[Analysis]]


@dataclass
class Part:
    """The engine's `Whole`, for one run."""

    experiment: Experiment
    info: RunInfo
    shared: dict[Hashable, Any]
    journal: Journal | None

    def tracer(self, needs_spans: bool) -> LiveTracer | None:
        return self.experiment.tracer(needs_spans)


class Experiment:
    def __init__(self, info: RunInfo, store: LiveStore, analyse: Analyse | None = None) -> None:
        self.info, self._store = info, store
        (self.task_name,) = info.variants
        self.analyse = analyse
        self.results: dict[tuple[str, int], CaseResult] = {}
        """Under the names that the dataset gives them."""
        self.notes: dict[str, None] = {}
        self._tracer: LiveTracer | None = None
        self._tracing = ExitStack()

    def part(self, shared: dict[Hashable, Any], place: Placing) -> Part:
        return Part(self, self.info, shared, self._store.journal(place))

    def add(self, results: Iterable[CaseResult]) -> None:
        self.results.update({(result.name, result.repeat): result for result in results})

    def note(self, notes: Iterable[str]) -> None:
        self.notes.update(dict.fromkeys(notes))

    def end(self, *, has_every_case: bool) -> Sequence[Analysis]:
        results = list(self.results.values())
        with self._tracing:
            if self.analyse and not has_every_case:
                self.note(["Report evaluators are left out under pytest-xdist, where no worker has every case."])
            analyses = self.analyse(self.info, results) if self.analyse and has_every_case and results else ()
            if self._tracer is not None:
                self._report(replace(self.info, analyses=tuple(analyses)), results)
        return [replace(each, title=f"{self.info.name}: {each.title}", variant=None) for each in analyses]

    def tracer(self, needs_spans: bool) -> LiveTracer | None:
        from typed_evals.tracing.live import tracer_for

        if self._tracer is None:
            self._tracer = tracer_for(needs_spans)
            if self._tracer is None:
                return None
            self._report = self._tracing.enter_context(self._tracer.run(self.info, None))
        self._tracer.needs_spans = needs_spans
        return self._tracer
