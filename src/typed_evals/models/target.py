"""A model as one run reaches it: with the address and key that were in force when the run began."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from typed_evals.models.address import locate
from typed_evals.models.completion import Completion
from typed_evals.models.prices import price_of
from typed_evals.models.settings import Policy
from typed_evals.models.vendors import ModelId, is_openai_reasoner
from typed_evals.models.wires.openai import NewerChat


class Target:
    def __init__(self, model: ModelId, options: Mapping[str, Any], environment: Mapping[str, str]) -> None:
        self.id, self.options = model, options
        self.label = f"{model.vendor.name}:{model.name}"
        self.address = locate(model, options, environment)
        self.policy = Policy(**{name: options[name] for name in Policy._fields if name in options})
        self.price = price_of(model, options)
        """Looked up now: loading the table while requests are in flight would add to their latency."""
        self.wire = model.vendor.wires[model.api]
        is_openai = model.vendor.name in ("openai", "azure") and model.api == "chat"
        is_direct = self.address.base == model.vendor.base_url
        if is_openai and (is_direct or is_openai_reasoner(model.name)):
            self.wire = NewerChat()

    def cost_of(self, completion: Completion) -> float | None:
        if completion.usage.cost is not None and "price" not in self.options:
            return completion.usage.cost
        price = self.price if completion.model == self.id.name else price_of(self.id, self.options, completion.model)
        return price.of(completion.usage, completion.cache_write_tokens) if price else None
