"""How much shorter than its transcript an answer is, in the characters that a reader sees."""

from html.parser import HTMLParser

LEAST_REDUCTION, MOST_REDUCTION = 0.7, 0.9
SHORTEST_TRANSCRIPT = 10_000


def strip_tags(html: str) -> str:
    """With a parser, since a pattern such as `<.*?>` also eats the text between the signs in `a < b, c > d`."""
    parts: list[str] = []
    parser = HTMLParser()
    parser.handle_data = parts.append
    parser.feed(html)
    parser.close()
    return "".join(parts)


def length(text: str) -> int:
    """Chinese has no spaces between words, so characters are counted."""
    return len("".join(text.split()))


def reduction(output: str, context: dict) -> dict:
    original, shortened = length(context["vars"]["transcript"]), length(strip_tags(output))
    share = (original - shortened) / original
    is_in_range = LEAST_REDUCTION <= share <= MOST_REDUCTION
    return {
        "pass": is_in_range,
        "score": float(is_in_range),
        "reason": f"{original:,} characters became {shortened:,}: a reduction of {share:.1%},"
        f" where {LEAST_REDUCTION:.0%} to {MOST_REDUCTION:.0%} is wanted",
        "named_scores": {"reduction": share, "original_characters": original, "shortened_characters": shortened},
    }


def is_long(output: str, context: dict) -> bool:
    return length(context["vars"]["transcript"]) >= SHORTEST_TRANSCRIPT
