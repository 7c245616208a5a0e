"""The checks of a config's tests, compiled, and a digest that changes when any of them does."""

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path

import msgspec

from typed_evals.core.case import Case
from typed_evals.core.encoding import canonical
from typed_evals.engine.plan import AnyCase
from typed_evals.promptfoo.assertions import compile_test
from typed_evals.promptfoo.cases.expansion import Test
from typed_evals.promptfoo.project import Project
from typed_evals.promptfoo.scripts.imports import code_with_imports

_ENV_NAME = re.compile(rb"""env(?:\.|\[\\?["'])(\w+)""")


def compile_cases(project: Project, tests: Sequence[Test]) -> tuple[list[AnyCase], str]:
    read_before, project.files = project.files, set()
    cases: list[AnyCase] = [
        Case(
            name=test.name,
            inputs=spec.variables,
            metadata=spec.metadata or None,
            evaluators=compile_test(project, spec),
        )
        for test in tests
        for spec in [test.spec]
    ]
    # Assertions that were compiled before a hook ran are not read again.
    read_by_checks: set[Path] = project.shared(compile_cases, set)
    read_by_checks |= project.files
    project.files |= read_before
    project.raise_mistakes()
    return cases, _digest(project, tests, read_by_checks)


def _digest(project: Project, tests: Sequence[Test], files: set[Path]) -> str:
    """Of what was written and what it refers to. Walking every evaluator would take longer than a quick run."""
    written = [
        (
            test.name,
            [data for data, _ in spec.assertions],
            spec.threshold,
            spec.options,
            spec.stray,
            (spec.scoring_function or [0])[0],
        )
        for test in tests
        for spec in [test.spec]
    ]
    try:
        parts = [msgspec.json.encode(written)]
    except (TypeError, UnicodeEncodeError):  # A generator may give any object.
        parts = [canonical(written)]
    parts += [code for file in sorted(files) for code in code_with_imports(file)]
    names = {name.decode() for part in parts for name in _ENV_NAME.findall(part)}
    parts.append(canonical([project.notes, {name: project.env.get(name) for name in names}]))
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:16]
