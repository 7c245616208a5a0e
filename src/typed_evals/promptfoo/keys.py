"""Which keys each part of a config takes. One that would lose something is refused; a stray one draws a warning."""

import difflib
import functools
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from typed_evals.core.values import preview
from typed_evals.promptfoo.location import Where
from typed_evals.promptfoo.project import Project

_NEARLY = 0.8
_ONLY_DESCRIBE = frozenset({"description", "label", "tags", "sharing", "tracing", "id", "display", "verbose"})
_PRIVATE = ("_", ".", "x-", "$", "#", "//")
_HOMES = {
    "assert": "Checks go in a test, or in `defaultTest`.",
    **dict.fromkeys(("tests", "defaultTest", "scenarios", "prompts", "providers"), "Move it to the top level."),
}


@dataclass(frozen=True, eq=False)
class Keys:
    known: frozenset[str]
    mistakes: Mapping[str, str] = field(default_factory=dict)
    """Keys that people write here by mistake, each with what to do instead."""
    is_open: bool = False
    """True if other keys are passed on, and so draw no warning."""


def check_keys(project: Project, data: Mapping[str, Any], where: Where, keys: Keys) -> None:
    if keys.known.issuperset(data):
        return
    for key, value in data.items():
        if key in keys.known or (key.startswith(_PRIVATE) and key not in keys.mistakes):
            continue
        advice = _advice(keys, key) or _HOMES.get(key)
        if not (advice or keys.is_open):
            if _looks_like_checks(value):
                advice = "It holds checks, which go under `assert` in a test or in `defaultTest`."
            elif key == "type" and "value" in data and _looks_like_checks([data]):
                advice = _UNDER_ASSERT
        if advice and value not in (None, [], {}) and not _is_referred_to(project, key, where):
            project.refuse(where / key, f"`{key}` would be ignored here. {advice}")
        elif not keys.is_open and (where.keys or not _is_referred_to(project, key, where)):
            project.warn(where / key, f"`{key}` has no meaning here, and is ignored.")


@functools.lru_cache(maxsize=1024)
def _advice(keys: Keys, key: str) -> str | None:
    if key in keys.mistakes:
        return keys.mistakes[key]
    by_folded = {_folded(name): name for name in (*keys.mistakes, *keys.known) if not name.startswith(_PRIVATE)}
    nearest = [by_folded[each] for each in difflib.get_close_matches(_folded(key), by_folded, 1, _NEARLY)]
    if not nearest or nearest[0] in _ONLY_DESCRIBE:
        return None
    return keys.mistakes.get(nearest[0], f"Did you mean `{nearest[0]}`?")


def _looks_like_checks(value: Any) -> bool:
    from typed_evals.promptfoo.assertions.registry import TYPES

    items = value if isinstance(value, list) else ()
    return any(isinstance(item, dict) and str(item.get("type")).removeprefix("not-") in TYPES for item in items)


def _folded(key: str) -> str:
    return key.replace("_", "").replace("-", "").casefold()


def _is_referred_to(project: Project, key: str, where: Where) -> bool:
    """Whether a top-level key is there to hold YAML anchors or the targets of `$ref`."""
    if where.keys or where.line or not isinstance(where.source, Path):
        return False
    text = project.read_text(str(where.source), where)
    block = re.search(rf"^{re.escape(key)}:.*(?:\n(?:[ \t#-].*|\r?$))*", text, re.MULTILINE)
    return f"#/{key}" in text or bool(block and re.search(r"[:-][ \t]+&[\w-]+", block[0]))


def expect(value: Any, kind: type | tuple[type, ...], where: Where, what: str) -> Any:
    """The value, if it is of that kind or absent."""
    if value is not None and not (isinstance(value, kind) and (kind is bool or not isinstance(value, bool))):
        name = next((f"`{key}`" for key in reversed(where.keys) if isinstance(key, str)), "This")
        raise where.error(f"{name} must be {what}, not {preview(value)}.")
    return value


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _under(parent: str, names: str) -> dict[str, str]:
    return dict.fromkeys(names.split(), f"Move it under `{parent}`.")


def _meant(right: str, names: str) -> dict[str, str]:
    return dict.fromkeys(names.split(), f"Did you mean `{right}`?")


_OPTIONS = "transform transformVars postprocess prefix suffix storeOutputAs rubricPrompt repeat runSerially"
_SWITCHES = "disableVarExpansion disableConversationVar disableDefaultAsserts"
_MODEL_SETTINGS = "temperature max_tokens top_p seed apiBaseUrl apiKey apiKeyEnvar response_format tools"
_ASSERT_SPELLINGS = "asserts assertions assertion checks"
_UNDER_ASSERT = "Checks go under `assert`, as in `assert: [{type: equals, value: ...}]`."

ALSO_AT_THE_TOP = ("maxConcurrency", "repeat", "delay", "cache", "timeoutMs")
"""Settings of `evaluateOptions` that promptfoo ignores at the top level, although their meaning is plain."""
CONFIG = Keys(
    _words(
        "description tags prompts providers targets tests scenarios defaultTest assertionTemplates outputPath sharing "
        "nunjucksFilters env derivedMetrics extensions metadata redteam writeLatestResults tracing basePath "
        "evaluateOptions commandLineOptions"
    ).union(ALSO_AT_THE_TOP),
    {
        **_meant("tests", "testCases cases"),
        **_meant("providers", "models"),
        **_meant("defaultTest.assert", f"assert {_ASSERT_SPELLINGS} defaultAsserts defaultAssertions"),
        **_meant("maxConcurrency", "concurrency"),
        **_under("defaultTest", "vars threshold assertScoringFunction"),
        **_under("defaultTest.options", "transform transformVars rubricPrompt"),
        **_under("commandLineOptions", "grader"),
    },
)
TEST = Keys(
    _words(
        "description vars assert threshold options metadata provider providers prompts providerOutput "
        "assertScoringFunction"
    ),
    {
        **_meant("assert", _ASSERT_SPELLINGS),
        **_meant("vars", "variables"),
        **dict.fromkeys(("file", "include"), "A file of tests is listed as `- file://tests.yaml`."),
        **_under("options", f"{_OPTIONS} {_SWITCHES}"),
        **dict.fromkeys(("__expected", "__expected1"), f"That is a column of a table. {_UNDER_ASSERT}"),
    },
)
TEST_WITHOUT_CHECKS = Keys(
    TEST.known,
    {
        **TEST.mistakes,
        **dict.fromkeys(("expected", "expect", "expectedOutput", "expected_output", "type", "value"), _UNDER_ASSERT),
    },
)
TEST_OPTIONS = Keys(
    _words(f"{_OPTIONS} {_SWITCHES} provider factuality"),
    {
        **dict.fromkeys(("assert", "vars", "threshold"), "Move it up, beside `options`."),
        **_meant("provider", "grader gradingProvider"),
    },
    is_open=True,
)
SCENARIO = Keys(_words("description config tests"), _under("config", "vars assert"))
PROMPT = Keys(_words("id raw label config display"), _under("config", _MODEL_SETTINGS))
PROVIDER = Keys(
    _words("id label config prompts transform delay env inputs"),
    {
        **_under("config", f"{_MODEL_SETTINGS} url method headers body transformResponse pythonExecutable"),
        **_meant("config", "options settings parameters params"),
    },
)
DERIVED_METRIC = Keys(_words("name value"), _meant("value", "formula expression"))
EVALUATE_OPTIONS = Keys(
    _words(
        "cache delay maxConcurrency repeat showProgressBar timeoutMs maxEvalTimeMs filterRange silent "
        "interactiveProviders generateSuggestions suggestionsCount"
    ),
    {**_meant("maxConcurrency", "concurrency"), "outputPath": "Move it to the top level."},
)
COMMAND_LINE_OPTIONS = Keys(
    _words(
        "description prompts providers output maxConcurrency repeat delay vars tests assertions modelOutputs verbose "
        "grader tableCellMaxLength write cache table share noShare progressBar watch safeMode filterErrorsOnly "
        "filterFailing filterFailingOnly filterFirstN filterMetadata filterPattern filterPrompts filterProviders "
        "filterRange filterSample filterSampleSeed filterTargets var tags generateSuggestions suggestionsCount "
        "promptPrefix promptSuffix retryErrors envPath extension"
    ),
    {**_meant("maxConcurrency", "concurrency"), **_under("evaluateOptions", "timeoutMs maxEvalTimeMs")},
)
