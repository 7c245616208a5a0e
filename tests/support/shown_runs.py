"""Runs for the tests of exports, displays and the viewer."""

from typed_evals import Case, Dataset, ProviderError
from typed_evals.evaluators import EqualsExpected

HOSTILE = [
    "</script><script>window.ran = 1</script>",
    '<img src="pixel.png" onerror="window.ran = 1"><link rel="stylesheet" href="sheet.css">',
    "<!--<script>",
    "![image](pixel.png) [link](page.html) `code` **bold** a|b \\| $x$ @team",
    "=1+1",
    "]]> & \x00 \x1b[31m [/bold] \ufffe",
    "half a pair \ud83d",
    '", \u2028 $title {x}\n# second line',
    "__proto__",
]

CAPITALS = {"France": "Paris", "Japan": "Tokyo", "Peru": "Lima", "Россия": "Москва", "中国": "北京"}


def capitals():
    cases = [
        Case(
            name=country,
            inputs=country,
            expected_output={"city": city, "coastal": country in ("Japan", "Peru")},
            metadata={"script": "latin" if country.isascii() else "other", "tags": ["geo", country.lower()]},
        )
        for country, city in CAPITALS.items()
    ]
    return Dataset(name="capitals", cases=cases, evaluators=[EqualsExpected()])


def good(country):
    return {"city": CAPITALS[country], "coastal": country in ("Japan", "Peru")}


def bad(country):
    """Two passes, a wrong meaning, a wrong format and an outage."""
    if country == "中国":
        raise ProviderError("the endpoint is down")
    return good(country) | {"Japan": {"city": "Kyoto"}, "Peru": {"coastal": 1}}.get(country, {})


def hostile_report(**options):
    """Each hostile text in every place that a user's text can reach."""
    from typed_evals import Result

    def repeats_it(ctx):
        return {ctx.inputs: Result(passed=False, reason=ctx.inputs, label=ctx.inputs)}

    cases = [Case(name=text, inputs=text, expected_output={text: text}, metadata={text: text}) for text in HOSTILE]
    dataset = Dataset(name=HOSTILE[0], cases=cases, evaluators=[repeats_it])
    return dataset.evaluate_sync({HOSTILE[1]: str, HOSTILE[6]: str}, name=HOSTILE[0] + HOSTILE[7], **options)
