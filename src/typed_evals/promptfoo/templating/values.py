"""JSON data as JavaScript sees it."""

import json
from typing import Any

from typed_evals.core.errors import SetupError


class TemplateError(SetupError):
    """A template cannot be read or rendered."""


def to_js_text(value: Any) -> str:
    return value if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False)
