"""Requests to a service that is no model, such as the user's own app, with the same limits and retries."""

from __future__ import annotations

import ssl
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from typed_evals.models.address import Address, checked_headers, origin_of, split_url
from typed_evals.models.endpoint import Endpoint, Exchange
from typed_evals.models.faults import fault_of, json_of, unreadable
from typed_evals.models.hosting import Caller, on_loop
from typed_evals.models.settings import Policy
from typed_evals.models.traffic import Request, Response

T = TypeVar("T")


async def fetch(
    method: str,
    url: str,
    headers: Mapping[str, str],
    content: bytes,
    read: Callable[[Response], T],
    policy: Policy | None = None,
    tls: ssl.SSLContext | None = None,
) -> tuple[T, float]:
    """What `read` made of the response, and the seconds that its request took. `read` raises `Fault` to refuse one."""
    parts = split_url(url)
    origin = origin_of(parts)
    address = Address(origin, {}, origin)
    # Some servers refuse a POST that does not state its length.
    length = {} if content or method in ("GET", "HEAD") else {"content-length": "0"}
    target = parts._replace(netloc=origin.partition("://")[2], fragment="").geturl()
    request = Request(method, target, checked_headers({**headers, **length}, parts), content)

    async def send(caller: Caller) -> tuple[T, float]:
        recorder, loop = caller.recorder, caller.loop
        exchange = Exchange(Endpoint.on(loop, address, recorder, tls), policy or Policy(), recorder, "")
        return await exchange.send(request, read), exchange.latency

    return await on_loop(send)


def read_object(response: Response) -> dict[str, Any]:
    """For `fetch`: the JSON object of a successful response."""
    if not response.is_success:
        raise fault_of(response)
    if not isinstance(data := json_of(response), dict):
        raise unreadable(response, "a JSON object")
    return data
