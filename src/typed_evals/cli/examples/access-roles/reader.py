"""Two functions that stand in for a model. One reads with care; the other takes silence for "no"."""

import json
import re


def _answer(prompt: str, when_unsaid: bool | None) -> dict[str, str]:
    said = json.loads(prompt)[-1]["content"]
    grants, forbids = re.search(r"\bmay (\w+ and )?edit\b", said), re.search(r"\bmay (only read|not edit)\b", said)
    can_edit = True if grants else False if forbids else when_unsaid
    return {"output": json.dumps({"role": said.split()[1], "can_edit": can_edit})}


def careful(prompt: str, options: object, context: object) -> dict[str, str]:
    return _answer(prompt, None)


def silence_means_no(prompt: str, options: object, context: object) -> dict[str, str]:
    return _answer(prompt, False)
