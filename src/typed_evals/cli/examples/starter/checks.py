MOST_WORDS = 80


def is_brief(output: str, context: dict[str, object]) -> dict[str, object]:
    words = len(output.split())
    return {"pass": words <= MOST_WORDS, "score": float(words <= MOST_WORDS), "reason": f"{words} words"}
