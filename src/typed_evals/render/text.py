"""Users' values as text that holds no secret, and that stays text wherever it is written."""

import html
import json
import re
from typing import Any

import msgspec

from typed_evals.core.missing import MISSING
from typed_evals.core.secrets import known_secrets, scrub
from typed_evals.core.values import printable, to_json_data, to_text

_MARKDOWN_SYNTAX = re.compile(r"[\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_])|:(?=//|\w+:)|(?<=www)\.", re.IGNORECASE)


def _as_json(value: Any) -> str:
    """As `to_text`, several times sooner for what msgspec can write exactly. Reading it back proves that it did."""
    try:
        data = value if type(value) is dict or type(value) is list else to_json_data(value)
        if type(data) is not str and msgspec.json.decode(written := msgspec.json.encode(data)) == data:
            return written.decode()
    except Exception:
        pass
    return to_text(value)


class Cleaner:
    """It reads the environment once, so make one for each document."""

    def __init__(self) -> None:
        secrets = known_secrets()
        # Inside a value that is shown as JSON, a key's quotes and backslashes come escaped.
        escaped = [json.dumps(secret, ensure_ascii=False)[1:-1] for secret in secrets]
        self._secrets = list(dict.fromkeys([*escaped, *secrets]))

    def exact(self, value: Any, limit: int | None = None) -> str:
        """Text as it is, anything else as JSON, and nothing for `MISSING`."""
        text = value if type(value) is str else "" if value is MISSING else _as_json(value)
        if self._secrets:
            text = scrub(text, self._secrets)
        return text if limit is None or len(text) <= limit else text[: limit - 1] + "…"

    def plain(self, value: Any, limit: int | None = None) -> str:
        """The same, with control characters and lone surrogates spelt out."""
        text = self.exact(value, limit)
        return text if text.isprintable() else printable(text)

    def line(self, value: Any, limit: int | None = None) -> str:
        return " ".join(self.plain(value, limit).split())

    def html(self, value: Any, limit: int | None = None) -> str:
        """Fit for the content of an HTML or XML element, or for a quoted attribute."""
        return html.escape(self.plain(value, limit))

    def markdown(self, value: Any, limit: int | None = None) -> str:
        """One line that makes no link, image, tag, formula or mention, and that stays in its table cell."""
        text = html.escape(_MARKDOWN_SYNTAX.sub(r"\\\g<0>", self.line(value, limit)), quote=False)
        return text.replace("@", "@&#8288;")
