"""Requests and responses as plain values. httpx's own cost more to build than all the rest of a call."""

import re
from collections.abc import Mapping
from typing import NamedTuple, Protocol

_CHARSET = re.compile(r"charset=\"?([\w-]+)", re.IGNORECASE)


class Request(NamedTuple):
    method: str
    url: str
    headers: Mapping[str, str]
    content: bytes


class Response(NamedTuple):
    status: int
    headers: Mapping[str, str]
    """Names are in lower case."""
    content: bytes
    """Whole, and unpacked."""

    @property
    def is_success(self) -> bool:
        return 200 <= self.status < 300

    @property
    def text(self) -> str:
        declared = _CHARSET.search(self.headers.get("content-type", ""))
        try:
            return self.content.decode(declared[1] if declared else "utf-8", "replace")
        except (LookupError, UnicodeError):
            return self.content.decode("utf-8", "replace")


class Transport(Protocol):
    async def send(self, request: Request) -> Response:
        """Raises `Fault` if no whole response comes."""

    async def close(self) -> None: ...
