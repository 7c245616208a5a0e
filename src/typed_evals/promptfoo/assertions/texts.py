"""The assertions about an output's text."""

import functools
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from typed_evals import evaluators
from typed_evals.core.errors import SetupError
from typed_evals.promptfoo.assertions.cells import split_commas
from typed_evals.promptfoo.assertions.kind import AnyEvaluator, Assertion, Context, Kind
from typed_evals.promptfoo.assertions.views import Viewing, as_text
from typed_evals.promptfoo.templating import to_js_text

_FORMS = ("NFC", "NFD", "NFKC", "NFKD")


def _as_data(ctx: Context) -> Context:
    from typed_evals.evaluators.json_format import read_json

    if type(ctx.output) is str:
        with suppress(ValueError):
            return ctx.replace(output=read_json(ctx.output))
    return ctx


def _normalised(form: Any, ctx: Context) -> Context:
    return ctx.replace(output=unicodedata.normalize(form, as_text(ctx).output))


def _on_text(assertion: Assertion, create: Callable[[str], AnyEvaluator], value: str) -> AnyEvaluator:
    if not (given := assertion.data.get("normalizeUnicode")):
        return Viewing(create(value))
    form: Any = "NFC" if given is True else given
    if form not in _FORMS:
        raise SetupError(f"`normalizeUnicode` must be true or one of {', '.join(_FORMS)}, not {form!r}.")
    return Viewing(create(unicodedata.normalize(form, value)), functools.partial(_normalised, form))


def _equals(assertion: Assertion) -> AnyEvaluator:
    if "value" not in assertion.data:
        raise assertion.needs("what is expected")
    if assertion.value is None or isinstance(assertion.value, dict | list):
        return Viewing(evaluators.Equals(assertion.value), _as_data)
    return _on_text(assertion, evaluators.Equals, to_js_text(assertion.value))


def _contains(assertion: Assertion) -> AnyEvaluator:
    if isinstance(assertion.value, list):
        raise SetupError(f"`{assertion.type}` takes one text. For a list, use `{assertion.type}-all` or `-any`.")
    if assertion.type == "contains":
        return _on_text(assertion, evaluators.Contains, assertion.text())
    return _on_text(assertion, lambda value: evaluators.ContainsAll([value], case_sensitive=False), assertion.text())


def items_of(assertion: Assertion) -> list[str]:
    """The value as a list of texts, whether it is a list or text with commas."""
    items = split_commas(assertion.value) if isinstance(assertion.value, str) else assertion.value
    if not isinstance(items, list) or not items or any(item in (None, "") or type(item) is dict for item in items):
        raise assertion.needs("a list of texts, none of them empty,")
    return list(map(to_js_text, items))


def _contains_several(assertion: Assertion) -> AnyEvaluator:
    create = evaluators.ContainsAll if assertion.type.endswith("all") else evaluators.ContainsAny
    return Viewing(create(items_of(assertion), case_sensitive=not assertion.type.startswith("i")))


def _regex(assertion: Assertion) -> AnyEvaluator:
    from typed_evals.evaluators.js_patterns import translate

    evaluator = evaluators.Regex(pattern := assertion.text(), syntax="javascript")
    if liberty := translate(pattern).liberty:
        assertion.project.warn(assertion.where, f"This pattern is read with {liberty}, which promptfoo does not do.")
    elif len(pattern) > 2 and pattern[0] == pattern[-1] == "/":
        assertion.project.warn(assertion.where, "The slashes around this pattern must be in the output too.")
    return Viewing(evaluator)


def _word_count(assertion: Assertion) -> AnyEvaluator:
    if isinstance(assertion.value, dict):
        bounds = {key: _count(assertion, bound) for key, bound in assertion.settings("min", "max").items()}
        return Viewing(evaluators.WordCount(bounds.get("min"), bounds.get("max")))
    count = _count(assertion, assertion.value)
    return Viewing(evaluators.WordCount(count, count))


def _count(assertion: Assertion, value: Any) -> int:
    if not (text := to_js_text(value).strip()).isdecimal():
        raise assertion.needs("a whole number, or `min` and `max`,")
    return int(text)


def _with_refusal(ctx: Context) -> Context:
    """Only the provider's word counts, and only while the output is the provider's."""
    refused = ctx.attributes.get("response", {}).get("isRefusal") and "provider_output" not in ctx.attributes
    return as_text(ctx).replace(attributes={"refused": refused}, calls=())


def _levenshtein(assertion: Assertion) -> AnyEvaluator:
    reference = "" if assertion.value == "" else assertion.text()
    return Viewing(evaluators.EditDistance(reference, max_distance=assertion.threshold_or(5), style="promptfoo"))


def _references(assertion: Assertion) -> list[str]:
    return items_of(assertion) if isinstance(assertion.value, list) else [assertion.text()]


def _rouge(assertion: Assertion) -> AnyEvaluator:
    variant: Any = {"rouge-n": "rouge1", "rouge-l": "rougeLsum", "rouge-s": "rougeS"}[assertion.type]
    threshold = assertion.threshold_or(0.75)
    return Viewing(evaluators.Rouge(_references(assertion), variant=variant, threshold=threshold, style="promptfoo"))


def _translation_score(assertion: Assertion) -> AnyEvaluator:
    create = evaluators.Bleu if assertion.type == "bleu" else evaluators.Gleu
    return Viewing(create(_references(assertion), threshold=assertion.threshold_or(0.5), style="promptfoo"))


KINDS = {
    "equals": Kind(_equals),
    **dict.fromkeys(("contains", "icontains"), Kind(_contains)),
    **dict.fromkeys(("contains-all", "contains-any", "icontains-all", "icontains-any"), Kind(_contains_several)),
    "starts-with": Kind(lambda assertion: Viewing(evaluators.StartsWith(assertion.text()))),
    "regex": Kind(_regex),
    "word-count": Kind(_word_count),
    "is-refusal": Kind(lambda _: Viewing(evaluators.IsRefusal(), _with_refusal)),
    "levenshtein": Kind(_levenshtein),
    **dict.fromkeys(("rouge-n", "rouge-l", "rouge-s"), Kind(_rouge)),
    **dict.fromkeys(("bleu", "gleu"), Kind(_translation_score)),
}
