"""Which keys each part of a config takes, and which ones people write there by mistake."""

from typed_evals.promptfoo.validation import UNDER_ASSERT, Keys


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
        **dict.fromkeys(("__expected", "__expected1"), f"That is a column of a table. {UNDER_ASSERT}"),
    },
)
TEST_WITHOUT_CHECKS = Keys(
    TEST.known,
    {
        **TEST.mistakes,
        **dict.fromkeys(("expected", "expect", "expectedOutput", "expected_output", "type", "value"), UNDER_ASSERT),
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
