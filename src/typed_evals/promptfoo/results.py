"""A run in the shape of promptfoo's results file."""

import hashlib
import json
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec

from typed_evals.core.atomic import atomic_write
from typed_evals.core.missing import MISSING
from typed_evals.core.records import NO_USAGE, CaseResult, Usage
from typed_evals.core.secrets import known_secrets, scrub_data
from typed_evals.core.values import leaf_to_json, to_json_data
from typed_evals.files.source import StrPath
from typed_evals.promptfoo.assertions import component_results
from typed_evals.promptfoo.column import Column
from typed_evals.promptfoo.config import Config
from typed_evals.promptfoo.derived import DerivedMetric
from typed_evals.promptfoo.exchange import prompt_of, variables_of
from typed_evals.promptfoo.layout import Layout
from typed_evals.promptfoo.masking import masked, masked_test
from typed_evals.promptfoo.totals import Totals
from typed_evals.render.wording import reason_of
from typed_evals.report import EvaluationReport

SUFFIXES = (".json", ".jsonl", ".yaml", ".yml")
_FAILURE_REASONS = {"passed": 0, "failed": 1}
_COULD_NOT_TELL = 2
_NO_TOKENS = {"prompt": 0, "completion": 0, "cached": 0, "total": 0}


class Results:
    """Read `rows` first: the totals are added up as they go by."""

    def __init__(
        self, config: Config, layout: Layout, metrics: Sequence[DerivedMetric], report: EvaluationReport
    ) -> None:
        self._config, self._layout, self._metrics, self._report = config, layout, metrics, report
        self._run_id = report.run_id
        self._totals = {column.name: Totals() for column in layout.columns}
        self._columns = {
            column.name: (index, column, _prompt_id(column)) for index, column in enumerate(layout.columns)
        }

    def rows(self) -> Iterator[dict[str, Any]]:
        return (self.row(result) for result in self._report.cases)

    def row(self, result: CaseResult) -> dict[str, Any]:
        index, column, prompt_id = self._columns[result.variant]
        test = self._layout.shared.tests[result.name]
        scores = self._totals[result.variant].add(result)
        row = describe_result(result, column, masked_test(test.spec.as_data()), scores)
        number = test.number + result.repeat * test.step
        row.update(id=f"{self._run_id}-{number}-{index}", testIdx=number, promptIdx=index, promptId=prompt_id)
        return row

    def prompts(self) -> list[dict[str, Any]]:
        return [
            {
                "id": prompt_id,
                "raw": column.prompt.raw,
                "label": column.prompt.label,
                "provider": column.entry.name,
                "metrics": self._column_metrics(self._totals[name]),
            }
            for name, (_, column, prompt_id) in self._columns.items()
        ]

    def _column_metrics(self, totals: Totals) -> dict[str, Any]:
        derived = {name: value for name, value in totals.derived(self._metrics).items() if not isinstance(value, str)}
        passed, failed = totals.statuses["passed"], totals.statuses["failed"]
        return {
            "score": totals.score,
            "testPassCount": passed,
            "testFailCount": failed,
            "testErrorCount": totals.statuses.total() - passed - failed,
            "testCacheHitCount": totals.usage.cache_hits,
            "assertPassCount": totals.assertions_passed,
            "assertFailCount": totals.assertions_failed,
            "totalLatencyMs": round(totals.seconds * 1000),
            "tokenUsage": _tokens(totals.usage) | {"assertions": _tokens(totals.judge_usage)},
            "namedScores": totals.scores | derived,
            "namedScoresCount": totals.counts,
            "namedScoreWeights": totals.weights,
            "cost": totals.usage.cost or 0,
        }

    def _all_but_rows(self) -> dict[str, Any]:
        info, totals = self._report.info, self._totals.values()
        passed, failed = (sum(each.statuses[status] for each in totals) for status in ("passed", "failed"))
        judges = sum((each.judge_usage for each in totals), NO_USAGE)
        stats = {
            "successes": passed,
            "failures": failed,
            "errors": sum(each.statuses.total() for each in totals) - passed - failed,
            "tokenUsage": _tokens(sum((each.usage for each in totals), NO_USAGE)) | {"assertions": _tokens(judges)},
            "durationMs": round(info.duration * 1000),
        }
        settings = self._config.settings
        return {
            "results": {"version": 3, "timestamp": info.started_at, "prompts": self.prompts(), "stats": stats},
            "evalId": info.run_id,
            "config": self.config(),
            "shareableUrl": None,
            "vars": list({name: None for test in self._layout.tests for name in test.spec.variables}),
            "runtimeOptions": masked(msgspec.to_builtins(settings)),
            "metadata": {"generator": "typed-evals", "evaluationCreatedAt": info.started_at, "notes": info.notes},
        }

    def config(self) -> dict[str, Any]:
        written, settings = self._config.as_written(), self._config.settings
        given = {"tags": settings.tags, "description": settings.description}
        shown = {
            key: list(map(masked_test, value)) if key == "tests" and isinstance(value, list) else masked(value, key)
            for key, value in written.items()
        }
        return shown | {key: value for key, value in given.items() if value}

    def write(self, path: StrPath) -> None:
        suffix, to_json = Path(path).suffix.lower(), _ScrubbedJson()
        with atomic_write(path) as stream:
            if suffix == ".jsonl":
                stream.writelines(to_json(row) + b"\n" for row in self.rows())
            elif suffix == ".json":
                stream.writelines(self._json_parts(to_json))
            else:
                stream.write(_as_yaml(b"".join(self._json_parts(to_json))))

    def _json_parts(self, to_json: Callable[[Any], bytes]) -> Iterator[bytes]:
        """The rows come first, so that they need not be held until the totals are known."""
        opening, separator = b'{"results":{', b"\n"
        yield opening + b'"results":['
        for row in self.rows():
            yield separator + to_json(row)
            separator = b",\n"
        yield b"\n]," + to_json(self._all_but_rows()).removeprefix(opening) + b"\n"


def describe_result(
    result: CaseResult, column: Column, test: dict[str, Any], scores: dict[str, float]
) -> dict[str, Any]:
    """One row. `name`, `variant` and `status` are additions: promptfoo has no word for a case that was not run."""
    response = result.attributes.get("response", {})
    is_passed, score = result.status == "passed", result.score or 0
    reason = None if is_passed else reason_of(result)
    row = {
        "name": result.name,
        "variant": result.variant,
        "status": result.status,
        "success": is_passed,
        "failureReason": _FAILURE_REASONS.get(result.status, _COULD_NOT_TELL),
        "score": score,
        "namedScores": scores,
        "error": reason,
        "latencyMs": round(result.duration * 1000),
        "cost": response.get("cost") or 0,
        "tokenUsage": _NO_TOKENS | (response.get("tokenUsage") or {}),
        "provider": {"id": column.entry.id, "label": column.entry.label or ""},
        "prompt": {"raw": prompt_of(result), "label": column.prompt.label},
        "vars": variables_of(result),
        "testCase": test,
        "metadata": {
            **(result.metadata or {}),
            **(response.get("metadata") or {}),
            **result.attributes.get("metadata", {}),
        },
        "gradingResult": None,
    }
    output = result.attributes.get("provider_output", MISSING) if result.output is MISSING else result.output
    if output is not MISSING:
        row["response"] = {"output": output, **response}
    if result.checks:
        row["gradingResult"] = {
            "pass": is_passed,
            "score": score,
            "reason": reason or (result.checks[0].reason if "threshold" in test else None) or "All assertions passed",
            "namedScores": scores,
            "componentResults": component_results(result.checks),
        }
    return row


def _prompt_id(column: Column) -> str:
    return hashlib.sha256(column.prompt.label.encode(errors="replace")).hexdigest()


def _tokens(usage: Usage) -> dict[str, int]:
    return {
        "prompt": usage.input_tokens or 0,
        "completion": usage.output_tokens or 0,
        "cached": usage.cache_read_tokens or 0,
        "total": usage.total_tokens or 0,
        "numRequests": usage.requests,
    }


class _ScrubbedJson:
    def __init__(self) -> None:
        self._encode = msgspec.json.Encoder(enc_hook=leaf_to_json).encode
        self._secrets = known_secrets()
        self._needles = [
            json.dumps(secret, ensure_ascii=False)[1:-1].encode(errors="replace") for secret in self._secrets
        ]

    def __call__(self, data: Any) -> bytes:
        try:
            written = self._encode(data)
            if not any(map(written.__contains__, self._needles)):
                return written
            return self._encode(scrub_data(msgspec.json.decode(written), self._secrets))
        except (UnicodeEncodeError, TypeError):  # A lone surrogate, or a key that is not text.
            return json.dumps(scrub_data(to_json_data(data), self._secrets), separators=(",", ":")).encode()


def _as_yaml(written: bytes) -> bytes:
    from typed_evals.core.yaml_writer import yaml_lines

    return "".join(f"{line}\n" for line in yaml_lines(json.loads(written))).encode()
