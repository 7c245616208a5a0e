"""Keeps keys out of everything that is written or shown."""

import os
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

SCRUBBED = "[scrubbed]"
# Shorter values are placeholders, such as `x`, and replacing them would garble ordinary text.
_SHORTEST_KEY = 8
_SHORTEST_VARIABLE = 12

_in_use: set[str] = set()


def register_secret(value: str | None) -> None:
    """Scrub this key or auth header from now on. `Bearer abc` also registers `abc`."""
    if value:
        parts = [part for part in (value.strip(), *value.split()[1:]) if len(part) >= _SHORTEST_KEY]
        # A server may echo a key inside an address.
        _in_use.update(parts, (quote(part, safe="", errors="replace") for part in parts))


def known_secrets() -> list[str]:
    """Longest first, so that a key inside another leaves no remainder. Reads the environment: call it once a batch."""
    variables = (os.environ[name].strip() for name in os.environ if name.upper().endswith(("_API_KEY", "_TOKEN")))
    found = _in_use.union(value for value in variables if len(value) >= _SHORTEST_VARIABLE)
    return sorted(found, key=len, reverse=True)


def scrub(text: str, secrets: Sequence[str] | None = None) -> str:
    """Scrub before clipping or escaping: either can leave a key that is no longer recognised."""
    for secret in known_secrets() if secrets is None else secrets:
        text = text.replace(secret, SCRUBBED)
    return text


def scrub_bytes(data: bytes) -> bytes:
    return scrub(data.decode("utf-8", "surrogateescape")).encode("utf-8", "surrogateescape")


def scrub_data(data: Any, secrets: Sequence[str] | None = None) -> Any:
    """A copy of JSON data with every string scrubbed, keys too."""
    secrets = known_secrets() if secrets is None else secrets
    if isinstance(data, str):
        return scrub(data, secrets)
    if isinstance(data, dict):
        return {scrub_data(key, secrets): scrub_data(value, secrets) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [scrub_data(item, secrets) for item in data]
    return data
