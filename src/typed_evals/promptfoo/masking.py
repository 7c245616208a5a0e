"""Hides the keys that a config spells out. Those of a provider that was never used are not known as secrets."""

from typing import Any

from typed_evals.core.secrets import SCRUBBED

_SECRET_ENDINGS = ("apikey", "authorization", "password", "passphrase", "secret", "token", "secretaccesskey", "cookie")
_HOLD_CREDENTIALS = frozenset({"headers", "queryParams", "env"})
_MAY_HOLD_KEYS = frozenset({"provider", "assert", "config", "apiKey", "headers"})


def masked(data: Any, parent: str = "") -> Any:
    """A copy. `parent` is the key that `data` stands under."""
    if isinstance(data, list):
        return list(map(masked, data))
    if not isinstance(data, dict):
        return data
    return {key: SCRUBBED if _is_secret(parent, key, value) else masked(value, key) for key, value in data.items()}


def _is_secret(parent: str, key: str, value: Any) -> bool:
    if not isinstance(value, str) or "{{" in value:
        return False
    if parent in _HOLD_CREDENTIALS:
        from typed_evals.models.address import is_secret_name

        return is_secret_name(key)
    return (parent, key) == ("auth", "value") or key.replace("_", "").replace("-", "").lower().endswith(_SECRET_ENDINGS)


def masked_test(test: Any) -> Any:
    """Tests are the bulk of a config and few name a provider, so only those are looked into."""
    if not isinstance(test, dict):
        return test
    assertions = test.get("assert")
    for part in (test.get("options"), *(assertions if isinstance(assertions, list) else [assertions])):
        if "provider" in test or (part and not (isinstance(part, dict) and _MAY_HOLD_KEYS.isdisjoint(part))):
            return {key: value if key == "vars" else masked(value) for key, value in test.items()}
    return test
