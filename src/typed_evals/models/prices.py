"""What tokens cost."""

from __future__ import annotations

import functools
import importlib
import math
import os
import sys
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from typed_evals.core.errors import SetupError
from typed_evals.core.records import Usage
from typed_evals.models.vendors import ModelId

_RATES = ("input_mtok", "output_mtok", "cache_read_mtok", "cache_write_mtok")
_LISTED_AS = {"togetherai": "together", "xai": "x-ai"}
_PLUGIN_SWITCH = "PYDANTIC_DISABLE_PLUGINS"


@dataclass(frozen=True)
class Price:
    """Dollars for a million tokens. Cached input costs the same as other input unless it has a price of its own."""

    input: float
    output: float
    cache_read: float | None = None
    cache_write: float | None = None
    request: float = 0.0
    """Dollars for each request."""
    above: tuple[tuple[int, Price], ...] = ()
    """The prices for a prompt of more than so many tokens, in rising order."""

    def __post_init__(self) -> None:
        for rate in (self.input, self.output, self.cache_read or 0, self.cache_write or 0, self.request):
            if type(rate) not in (int, float) or not 0 <= rate < math.inf:
                raise SetupError(f"A price is a number of dollars from 0 up, not {rate!r}.")

    def of(self, usage: Usage, cache_write_tokens: int = 0) -> float | None:
        if usage.input_tokens is None or usage.output_tokens is None:
            return None if self.input or self.output else self.request
        price = self._for_prompt_of(usage.input_tokens)
        read = min(usage.cache_read_tokens or 0, usage.input_tokens) if price.cache_read is not None else 0
        written = min(cache_write_tokens, usage.input_tokens - read) if price.cache_write is not None else 0
        cached = read * (price.cache_read or 0) + written * (price.cache_write or 0)
        fresh = (usage.input_tokens - read - written) * price.input
        return (fresh + cached + usage.output_tokens * price.output) / 1e6 + self.request

    def at_most(self, input_tokens: int, output_tokens: int) -> float:
        price = self._for_prompt_of(input_tokens)
        dearest_input = max(price.input, price.cache_write or 0)
        return (input_tokens * dearest_input + output_tokens * price.output) / 1e6 + self.request

    def _for_prompt_of(self, tokens: int) -> Price:
        return next((price for start, price in reversed(self.above) if tokens > start), self) if self.above else self


_FREE = Price(0, 0)


def price_of(model: ModelId, options: Mapping[str, Any], answered_as: str = "") -> Price | None:
    """The user's own price; else the list price of the model that answered, or of the one that was asked."""
    given: Price | None = options.get("price")
    vendor = model.vendor.name
    if given is not None or vendor in ("ollama", "localai"):
        return given or _FREE
    return (list_price(vendor, answered_as) if answered_as else None) or list_price(vendor, model.name)


def list_price(vendor: str, model: str) -> Price | None:
    """From the table that comes with genai-prices. Nothing is fetched."""
    # Some vendors charge by the time of day.
    return _look_up(vendor, model, int(time.time() // 1800))


def _price_library() -> Any:
    """Its validators would load pydantic's plugins, and Logfire's takes three times as long as all the rest."""
    is_ours = "genai_prices" not in sys.modules and _PLUGIN_SWITCH not in os.environ
    if is_ours:
        os.environ[_PLUGIN_SWITCH] = "__all__"
    try:
        return importlib.import_module("genai_prices")
    finally:
        if is_ours:
            os.environ.pop(_PLUGIN_SWITCH, None)


@functools.lru_cache(maxsize=1024)
def _look_up(vendor: str, model: str, _half_hour: int) -> Price | None:
    genai_prices = _price_library()
    # `openai:` also stands for any relay, which may serve another vendor's model.
    for provider in (_LISTED_AS.get(vendor, vendor), *([None] if vendor in ("openai", "litellm") else [])):
        try:
            listed = genai_prices.calc_price(genai_prices.Usage(), model, provider_id=provider).model_price
        except LookupError:
            continue
        return _from_listing(listed)
    return None


def _from_listing(listed: Any) -> Price | None:
    rates = [getattr(listed, name) for name in _RATES]
    if rates[0] is None:
        return None

    def at(tokens: int) -> dict[str, Any]:
        input_rate, output_rate, read, write = (_rate_at(rate, tokens) for rate in rates)
        return {"input": input_rate, "output": output_rate or 0.0, "cache_read": read, "cache_write": write}

    starts = sorted({tier.start for rate in rates for tier in getattr(rate, "tiers", ())})
    above = tuple((start, Price(**at(start + 1))) for start in starts)
    return Price(**at(0), request=float(listed.requests_kcount or 0) / 1000, above=above)


def _rate_at(rate: Any, tokens: int) -> float | None:
    if hasattr(rate, "tiers"):
        rate = next((tier.price for tier in reversed(rate.tiers) if tokens > tier.start), rate.base)
    return None if rate is None else float(rate)
