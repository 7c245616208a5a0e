"""The filters that choose which tests, prompts and providers are run."""

import re
from collections.abc import Callable, Iterable, Sequence

from typed_evals.core.errors import SetupError
from typed_evals.promptfoo.cases.drafts import Draft
from typed_evals.promptfoo.settings import Settings
from typed_evals.promptfoo.templating import to_js_text


def split_list(text: str) -> list[str]:
    """At commas; `\\,` is a comma inside an item."""
    return [item.strip().replace("\\,", ",") for item in re.split(r"(?<!\\),", text)]


def pattern_of(flag: str, source: str) -> re.Pattern[str]:
    try:
        return re.compile(source)
    except re.error as error:
        raise SetupError(f"{flag} is not a valid regular expression: {error}.") from None


def refers_to(reference: str, names: Iterable[str | None]) -> bool:
    """Whether a label in `prompts:` or `providers:` means one of these: itself, its group `a` for `a:b`, or `a*`."""
    start = reference.removesuffix("*") if reference.endswith("*") else f"{reference}:"
    return any(name and (name == reference or name.startswith(start)) for name in names)


def select(drafts: Sequence[Draft], settings: Settings, did_badly: Callable[[Draft], bool] | None) -> Sequence[Draft]:
    """In promptfoo's order: metadata, earlier results, description, range, the first few, a sample."""
    total = len(drafts)
    for condition in settings.filter_metadata:
        drafts = list(filter(_has_metadata(condition), drafts))
    if did_badly:
        drafts = list(filter(did_badly, drafts))
    if settings.filter_pattern:
        pattern = pattern_of("--filter-pattern", settings.filter_pattern)
        drafts = [draft for draft in drafts if draft.spec.description and pattern.search(draft.spec.description)]
    if settings.filter_range:
        bounds = re.fullmatch(r"\s*(\d*):(\d*)\s*", settings.filter_range)
        if bounds is None:
            raise SetupError(f"--filter-range takes start:end, such as 0:10, not {settings.filter_range!r}.")
        drafts = drafts[int(bounds[1] or 0) : int(bounds[2] or total)]
    drafts = drafts[: settings.filter_first_n]
    if settings.filter_sample and settings.filter_sample < len(drafts):
        import random

        chosen = random.Random(settings.filter_sample_seed).sample(range(len(drafts)), settings.filter_sample)
        drafts = [drafts[index] for index in sorted(chosen)]
    if total and not drafts:
        raise SetupError(f"The filters leave none of the {total:,} tests to run.")
    return drafts


def _has_metadata(condition: str) -> Callable[[Draft], bool]:
    key, _, wanted = condition.partition("=")
    choices = split_list(wanted)
    if not (key and all(choices)):
        raise SetupError(f"--filter-metadata takes key=value, not {condition!r}.")

    def has_it(draft: Draft) -> bool:
        value = draft.spec.metadata.get(key)
        texts = map(to_js_text, value if isinstance(value, list) else [value])
        return any(choice in text for text in texts for choice in choices)

    return has_it
