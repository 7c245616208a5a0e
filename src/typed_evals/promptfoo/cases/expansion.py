"""Expands each test into its cases: one for each combination of its lists, and for each repeat of its own."""

from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from typed_evals.promptfoo.cases.drafts import Draft
from typed_evals.promptfoo.cases.handling import Handling, handling_of
from typed_evals.promptfoo.cases.names import Names
from typed_evals.promptfoo.cases.variables import combinations, is_plain, is_script, loaded, transformed
from typed_evals.promptfoo.project import Project
from typed_evals.promptfoo.spec import TestSpec


class Test(Struct, gc=False):
    __test__ = False

    name: str
    spec: TestSpec
    handling: Handling
    number: int
    """promptfoo's `testIdx`, in the first repeat."""
    step: int
    """What each further repeat adds to it."""


def expand(project: Project, names: Names, draft: Draft, late: frozenset[str] = frozenset()) -> Sequence[Draft]:
    """`late` names what earlier tests store."""
    spec = draft.spec
    if "transformVars" in spec.options:
        spec = replace(spec, variables=transformed(project, spec))
    elif not late and is_plain(spec.variables):
        return (draft,)
    return list(_expanded(project, names, replace(draft, spec=spec), late))


def _expanded(project: Project, names: Names, draft: Draft, late: frozenset[str]) -> Iterator[Draft]:
    spec, where = draft.spec, draft.spec.where / "vars"
    is_kept_whole = spec.options.get("disableVarExpansion") or project.is_on("PROMPTFOO_DISABLE_VAR_EXPANSION")
    for chosen in [{}] if is_kept_whole else combinations(project, spec.variables, where):
        variables = spec.variables | chosen
        scripted = tuple(name for name, value in variables.items() if is_script(value))
        unknown = late.union(scripted)
        values = loaded(project, variables, where, unknown)
        name = names.of_variables(chosen) if chosen else draft.name
        if chosen and not draft.is_nameless:
            name = f"{draft.name} ({name})"
        yield Draft(name, replace(spec, variables=values, late_variables=unknown, scripted=scripted))


def tests_of(
    project: Project, names: Names, drafts: Sequence[Draft], repeat: int, *, is_open: bool
) -> tuple[list[Test], int]:
    """The cases, and how often the engine repeats each. With `is_open`, a hook may add any variable."""
    has_own_repeats = any(draft.spec.options.get("repeat", repeat) != repeat for draft in drafts)
    run_repeat = 1 if has_own_repeats else repeat
    tests: list[Test] = []
    late: frozenset[str] = frozenset()
    number = 0
    for draft in drafts:
        options = draft.spec.options
        if options.get("repeat", 1) < 1:
            raise (draft.spec.where / "options" / "repeat").error("`repeat` must be 1 or more.")
        cases = expand(project, names, draft, late)
        for copy in range(options.get("repeat", repeat) if has_own_repeats else 1):
            for index, case in enumerate(cases):
                spec = replace(case.spec, repeat=copy) if copy else case.spec
                if is_open or (not project.runs_code and "transformVars" in options):
                    spec.late_variables = None
                name = f"{case.name} (repeat {copy + 1})" if copy else case.name
                name = name if name == draft.name else names.unique(name)
                tests.append(Test(name, spec, handling_of(project, spec), number + index, len(cases)))
            number += len(cases) * run_repeat
        if "storeOutputAs" in options:
            late |= {options["storeOutputAs"]}
    return tests, run_repeat
