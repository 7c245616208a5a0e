"""What a run records of itself, so that a later one can tell what has changed."""

import hashlib
import subprocess
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import msgspec
from msgspec.structs import replace

from typed_evals.core.encoding import canonical, digest, encode
from typed_evals.core.evaluator import name_of
from typed_evals.core.fingerprint import fingerprint, fingerprint_parts
from typed_evals.core.records import RunInfo
from typed_evals.core.run_id import new_run_id
from typed_evals.engine.plan import AnyCase, Plan

_CHUNK = 1000


def describe_run(plan: Plan, repeat: int, judge: Any) -> RunInfo:
    listed = plan.cases if isinstance(plan.cases, Sequence) else None
    planned = None if listed is None else _count_pairs(plan, listed) * repeat
    if plan.part_of is not None:
        return replace(plan.part_of.info, variants=tuple(plan.variants), planned=planned, repeat=repeat)
    return RunInfo(
        run_id=new_run_id(),
        name=", ".join(plan.variants),
        dataset_name=plan.dataset_name,
        variants=tuple(plan.variants),
        started_at=datetime.now(UTC).isoformat(timespec="seconds"),
        repeat=repeat,
        planned=planned,
        git_commit=git_commit(),
        cases_fingerprint=None if listed is None else _cases_fingerprint(listed),
        task_fingerprints={name: fingerprint_parts(task) for name, task in plan.variants.items()},
        evaluator_fingerprints=plan.evaluator_fingerprints or _evaluator_fingerprints(plan, listed or ()),
        judge=judge if judge is None or isinstance(judge, str) else str(getattr(judge, "id", name_of(judge))),
        judge_fingerprint=None if judge is None or isinstance(judge, str) else fingerprint(judge),
        notes=tuple(plan.notes),
    )


def grading_fingerprint(plan: Plan, info: RunInfo, judge: Any) -> str:
    """Changes when the same output might get another grade."""
    reading = fingerprint([plan.parse, plan.output_type.annotation, plan.lifecycle, judge])
    return digest([info.evaluator_fingerprints, reading])


def git_commit() -> str | None:
    try:
        found = subprocess.run(["git", "rev-parse", "--verify", "HEAD"], capture_output=True, timeout=5, check=True)
    except (OSError, subprocess.SubprocessError):
        return None
    return found.stdout.decode().strip()


def _count_pairs(plan: Plan, cases: Sequence[AnyCase]) -> int:
    if plan.applies is None:
        return len(cases) * len(plan.variants)
    return sum(plan.applies(case, variant) for case in cases for variant in plan.variants)


def _cases_fingerprint(cases: Sequence[AnyCase]) -> str:
    hashed, to_json = hashlib.sha256(), msgspec.json.Encoder(enc_hook=encode, order="deterministic").encode
    for start in range(0, len(cases), _CHUNK):
        chunk = [
            (each.name, each.inputs, each.expected_output, each.metadata) for each in cases[start : start + _CHUNK]
        ]
        try:
            hashed.update(to_json(chunk))
        except Exception:  # `canonical` takes any value, at ten times the cost.
            hashed.update(canonical(chunk))
    return hashed.hexdigest()[:16]


def _evaluator_fingerprints(plan: Plan, cases: Sequence[AnyCase]) -> dict[str, str]:
    by_name: dict[str, list[Any]] = defaultdict(list)
    for evaluator in plan.evaluators:
        by_name[evaluator.get_default_evaluation_name()].append(evaluator)
    for case in cases:
        for own in case.evaluators:
            by_name[own.get_default_evaluation_name()].append((case.name, own))  # type: ignore[union-attr]
    return {name: fingerprint(evaluators) for name, evaluators in by_name.items()}
