"""The attributes of each span, from records. Their names and shapes are those that pydantic-evals emits."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from statistics import fmean
from typing import Any

from typed_evals.core.case import Case
from typed_evals.core.missing import MISSING
from typed_evals.core.records import NO_USAGE, CaseResult, Check, ModelCall, RunInfo
from typed_evals.core.values import shallow
from typed_evals.tracing.ci import ci_attributes

Attributes = dict[str, Any]
Described = Case[Any, Any, Any] | CaseResult


def experiment_start(info: RunInfo, variant: str, n_cases: int | None) -> Attributes:
    return _known(
        {
            "name": info.name if len(info.variants) == 1 else f"{info.name}: {variant}",
            "task_name": variant,
            "dataset_name": info.dataset_name,
            "n_cases": n_cases,
            "gen_ai.operation.name": "experiment",
            "metadata": info.metadata or None,
            "logfire.experiment.repeat": info.repeat if info.repeat > 1 else None,
            "test.suite.name": info.dataset_name,
            "typed_evals.run_id": info.run_id,
            "typed_evals.started_at": info.started_at,
            **ci_attributes(),
        }
    )


def case_start(case: Described, variant: str, repeat: int, repeats: int) -> Attributes:
    return {
        "task_name": variant,
        "case_name": f"{case.name} [{repeat + 1}/{repeats}]" if repeats > 1 else case.name,
        "inputs": case.inputs,
        "metadata": case.metadata,
        "expected_output": None if case.expected_output is MISSING else case.expected_output,
        "test.case.name": case.name,
        **({"logfire.experiment.source_case_name": case.name} if repeats > 1 else {}),
    }


def case_end(result: CaseResult) -> Attributes:
    outcome = _known({"typed_evals.status": result.status, "typed_evals.stop_reason": result.stop_reason})
    if not _was_answered(result):
        return outcome
    grouped: dict[str, Attributes] = {"assertions": {}, "scores": {}, "labels": {}}
    for check in result.checks:
        for group, name, value in _values(check):
            source = {"name": check.name, "arguments": None}
            shown = {"name": name, "value": value, "reason": check.reason, "source": source, "evaluator_version": None}
            grouped[group][name] = shown
    return {
        "output": None if result.output is MISSING else result.output,
        "task_duration": result.duration,
        "metrics": _metrics(result),
        "attributes": result.attributes,
        **grouped,
        **outcome,
    }


def model_call_start(operation: str, provider: str, model: str, messages: Any) -> Attributes:
    asked = {"gen_ai.operation.name": operation, "gen_ai.provider.name": provider, "gen_ai.request.model": model}
    if operation != "chat":
        return asked
    return {**asked, "gen_ai.input.messages": [_message(each.get("role"), each.get("content")) for each in messages]}


def model_reply(call: ModelCall, text: str) -> Attributes:
    message = _message("assistant", text)
    message["parts"] += [{"type": "tool_call", **shallow(tool_call)} for tool_call in call.tool_calls]
    return {"gen_ai.output.messages": [{**message, "finish_reason": call.finish_reason}]} if message["parts"] else {}


def _message(role: str | None, content: Any) -> Attributes:
    """Text only: an image would be megabytes of base64."""
    parts = content if isinstance(content, list) else [content]
    texts = [part.get("text") if isinstance(part, dict) else part for part in parts]
    return {"role": role, "parts": [{"type": "text", "content": each} for each in texts if each and type(each) is str]}


def model_call_end(call: ModelCall) -> Attributes:
    """A cache hit has no usage here, since Logfire would add it to the spend."""
    usage = NO_USAGE if call.cached else call.usage
    return _known(
        {
            "gen_ai.response.model": call.model,
            "gen_ai.response.finish_reasons": call.finish_reason and [call.finish_reason],
            "gen_ai.usage.input_tokens": usage.input_tokens,
            "gen_ai.usage.output_tokens": usage.output_tokens,
            "operation.cost": usage.cost,
            "typed_evals.cached": call.cached or None,
        }
    )


class Totals:
    """What the span of an experiment says of its cases, gathered one result at a time."""

    def __init__(self) -> None:
        self._names: set[str] = set()
        self._statuses: Counter[str] = Counter()
        self._assertions: list[bool] = []
        self._durations: list[float] = []
        self._numbers: dict[str, defaultdict[str, list[float]]] = {
            "scores": defaultdict(list),
            "metrics": defaultdict(list),
        }
        self._labels: defaultdict[str, Counter[str]] = defaultdict(Counter)

    def add(self, result: CaseResult) -> None:
        self._names.add(result.name)
        self._statuses[result.status] += 1
        if not _was_answered(result):
            return
        self._durations.append(result.duration)
        for name, amount in _metrics(result).items():
            self._numbers["metrics"][name].append(amount)
        for group, name, value in (each for check in result.checks for each in _values(check)):
            if group == "assertions":
                self._assertions.append(value)
            elif group == "labels":
                self._labels[name][value] += 1
            else:
                self._numbers[group][name].append(value)

    def experiment_end(self, info: RunInfo, variant: str) -> Attributes:
        pass_rate = fmean(self._assertions) if self._assertions else None
        summary = {
            "n_cases": len(self._names),
            "repeat": info.repeat if info.repeat > 1 else None,
            "metadata": info.metadata or None,
            "averages": self._averages(pass_rate) if self._durations else None,
        }
        analyses = [each for each in info.analyses if each.variant in (None, variant)]
        made = [
            {"type": a.type, "title": a.title, "description": a.description, **a.data} for a in analyses if not a.error
        ]
        failures = [
            {"name": each.title, "error_message": each.error.message, "error_stacktrace": each.error.traceback}
            for each in analyses
            if each.error
        ]
        return _known(
            {
                "n_cases": len(self._names),
                "assertion_pass_rate": pass_rate,
                "logfire.experiment.metadata": _known(summary),
                "logfire.experiment.analyses": made or None,
                "logfire.experiment.report_evaluator_failures": failures or None,
                "typed_evals.statuses": dict(self._statuses),
                "typed_evals.stop_reason": info.stop_reason,
            }
        )

    def _averages(self, pass_rate: float | None) -> Attributes:
        means = {group: {name: fmean(each) for name, each in named.items()} for group, named in self._numbers.items()}
        labels = {
            name: {label: count / counts.total() for label, count in counts.items()}
            for name, counts in self._labels.items()
        }
        durations = dict.fromkeys(("task_duration", "total_duration"), fmean(self._durations))
        return {"name": "Averages", **means, "labels": labels, "assertions": pass_rate, **durations}


def _was_answered(result: CaseResult) -> bool:
    return result.output is not MISSING or bool(result.checks)


def _values(check: Check) -> Iterable[tuple[str, str, Any]]:
    """A check can be a verdict, a score and a label at once; there, each is a result with a name of its own."""
    has_verdict = check.status in ("passed", "failed")
    if has_verdict:
        yield "assertions", check.name, check.status == "passed"
    if check.score is not None:
        is_only_the_verdict = check.score == (check.status == "passed") and not check.calls
        if not (has_verdict and is_only_the_verdict):
            yield "scores", f"{check.name}_score" if has_verdict else check.name, check.score
    if check.label is not None:
        yield "labels", f"{check.name}_label" if check.score is not None else check.name, check.label


def _metrics(result: CaseResult) -> dict[str, float]:
    metrics, usage = dict(result.metrics), result.usage
    for name in ("requests", "input_tokens", "output_tokens", "cost"):
        if amount := getattr(usage, name):
            metrics[name] = metrics.get(name, 0) + amount
    return metrics


def _known(attributes: Mapping[str, Any]) -> Attributes:
    return {key: value for key, value in attributes.items() if value is not None}
