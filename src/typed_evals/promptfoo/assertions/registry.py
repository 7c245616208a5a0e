"""Which module builds each type of assertion. A module is imported when one of its types is first used."""

import functools
import importlib

from typed_evals.core.errors import SetupError, did_you_mean
from typed_evals.promptfoo.assertions.kind import Kind

NOT = "not-"
SET = "assert-set"
COMPARING = ("max-score", "select-best")

_TYPES_OF = {
    "texts": "equals contains icontains contains-all contains-any icontains-all icontains-any starts-with regex "
    "word-count is-refusal levenshtein rouge-n rouge-l rouge-s bleu gleu",
    "formats": "is-json contains-json is-xml contains-xml is-html contains-html is-sql contains-sql",
    "reported": "latency cost finish-reason perplexity perplexity-score guardrails",
    "tools": "tool-call-f1 skill-used is-valid-openai-tools-call is-valid-function-call is-valid-openai-function-call",
    "scripted": "python javascript ruby webhook",
    "rows": "max-score",
    "graded": "llm-rubric agent-rubric search-rubric g-eval factuality model-graded-factuality model-graded-closedqa "
    "answer-relevance context-faithfulness context-recall context-relevance conversation-relevance pi classifier "
    "moderation similar similar:cosine similar:dot similar:euclidean select-best",
    "traces": "trace-span-count trace-span-duration trace-error-spans trajectory:goal-success trajectory:step-count "
    "trajectory:tool-used trajectory:tool-sequence trajectory:tool-args-match",
}
_MODULES = {name: module for module, names in _TYPES_OF.items() for name in names.split()}
_UNSUPPORTED = {
    "meteor": "It needs WordNet. Use `rouge-n`, `gleu` or `similar`.",
    "human": "Run without it, and mark the results in `typed-evals view`.",
}
TYPES = frozenset({*_MODULES, *_UNSUPPORTED})


@functools.cache
def kind_of(written: str) -> Kind:
    """For a type with or without `not-`. Raises `SetupError` for one that is unknown or not supported."""
    name = written.removeprefix(NOT)
    if name != written and name in (SET, *COMPARING):
        raise SetupError(f"`{name}` cannot be negated.")
    if name in _MODULES:
        kinds: dict[str, Kind] = importlib.import_module(f"{__package__}.{_MODULES[name]}").KINDS
        if name in kinds:
            return kinds[name]
    if name.startswith("promptfoo:redteam"):
        raise SetupError(f"The assertion type `{name}` is not supported: there is no red teaming.")
    if name in TYPES:
        raise SetupError(f"The assertion type `{name}` is not supported. {_UNSUPPORTED.get(name, '')}".strip())
    choices = [SET, *_MODULES, *(NOT + each for each in _MODULES)]
    raise SetupError(f"There is no assertion type `{written}`.{did_you_mean(written, choices)}")
