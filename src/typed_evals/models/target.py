"""A model as one run reaches it: with the address and key that were in force when the run began."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from typed_evals.core.errors import SetupError
from typed_evals.models.address import locate
from typed_evals.models.completion import Completion
from typed_evals.models.prices import Price, list_price
from typed_evals.models.vendors import ModelId, is_openai_reasoner
from typed_evals.models.wires.openai import NewerChat

if TYPE_CHECKING:
    import httpx

_FREE = Price(0, 0)


class Target:
    def __init__(self, model: ModelId, options: Mapping[str, Any], environment: Mapping[str, str]) -> None:
        self.id, self.options = model, options
        self.label = f"{model.vendor.name}:{model.name}"
        self.address = locate(model, options, environment)
        self.wire = model.vendor.wires[model.api]
        is_openai = model.vendor.name in ("openai", "azure") and model.api == "chat"
        is_direct = self.address.base == model.vendor.base_url
        if is_openai and (is_direct or is_openai_reasoner(model.name)):
            self.wire = NewerChat()

    @functools.cached_property
    def url(self) -> httpx.URL:
        import httpx

        try:
            return httpx.URL(self.address.url)
        except httpx.InvalidURL as error:
            raise SetupError(f"{self.address.base!r} is no web address: {error}") from None

    @functools.cached_property
    def headers(self) -> httpx.Headers:
        import httpx

        return httpx.Headers(self.address.headers)

    def price(self, answered_as: str = "") -> Price | None:
        return price_of(self.id, self.options, answered_as)

    def cost_of(self, completion: Completion) -> float | None:
        if completion.usage.cost is not None and "price" not in self.options:
            return completion.usage.cost
        price = self.price(completion.model)
        return price and price.of(completion.usage, completion.cache_write_tokens)


def price_of(model: ModelId, options: Mapping[str, Any], answered_as: str = "") -> Price | None:
    """The user's own price; else the list price of the model that answered, or of the one that was asked."""
    given: Price | None = options.get("price")
    vendor = model.vendor.name
    if given is not None or vendor in ("ollama", "localai"):
        return given or _FREE
    return (list_price(vendor, answered_as) if answered_as else None) or list_price(vendor, model.name)
