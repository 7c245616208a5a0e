"""The connections to one origin: native ones where they can be used, and otherwise httpx's."""

from __future__ import annotations

import asyncio
import atexit
import functools
import os
import ssl
import sys
import time
import traceback
import urllib.request
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from urllib.parse import unquote, urlsplit

import anyio.lowlevel
from pyreqwest import exceptions
from pyreqwest.client import ClientBuilder
from pyreqwest.http import HeaderMap

from typed_evals.core.errors import SetupError
from typed_evals.core.secrets import register_secret
from typed_evals.models.faults import Fault, broken_off, not_connected
from typed_evals.models.traffic import Request, Response, Transport

CONNECT_TIMEOUT = 15.0
LARGEST_REPLY = 64 * 2**20
USER_AGENT = "typed-evals"
_CA_VARIABLES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")


def open_transport(url: str, context: ssl.SSLContext | None = None) -> Transport:
    """On the loop that will use it."""
    proxy, is_secure = _proxy_for(url), url.startswith("https")
    authorities = tuple((name, os.environ[name]) for name in _CA_VARIABLES if os.environ.get(name))
    if not is_secure and not (proxy or "").startswith("https"):
        authorities = ()
    # Certificates that OpenSSL accepts, such as a self-signed one, are not all accepted by the native transport.
    if proxy or authorities or context or not _may_be_native():
        from typed_evals.models.httpx_transports import ConnectionEach, trusting

        return ConnectionEach(context or trusting(authorities), proxy)
    return _Native(is_secure=is_secure)


def check_size(body: bytearray) -> None:
    if len(body) > LARGEST_REPLY:
        raise Fault(f"gave a reply larger than {LARGEST_REPLY // 2**20} MB", is_billed=True)


def _proxy_for(url: str) -> str | None:
    parts, proxies = urlsplit(url), urllib.request.getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    if not proxy or urllib.request.proxy_bypass(parts.netloc) or urllib.request.proxy_bypass(parts.hostname or ""):
        return None
    proxy = proxy if "://" in proxy else f"http://{proxy}"
    password = urlsplit(proxy).password or ""
    register_secret(password)
    register_secret(unquote(password))
    return proxy


@functools.cache
def _first_process() -> int:
    return os.getpid()


def _may_be_native() -> bool:
    """It needs asyncio, and a thread of its own that does not survive a fork."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return _first_process() == os.getpid()


@atexit.register
def _let_native_thread_leave() -> None:
    """pyreqwest's thread wakes the loop by a Python call. If Python shuts down before that returns, it aborts."""
    for _ in range(1000):
        stacks = (list(traceback.walk_stack(frame)) for frame in sys._current_frames().values())
        if all(stack[-1][0].f_code.co_name != "call_soon_threadsafe" for stack in stacks):
            return
        time.sleep(0.001)


class _Native:
    """Sockets and HTTP in pyreqwest, off the interpreter's lock. It trusts the system's roots and certifi's."""

    def __init__(self, *, is_secure: bool) -> None:
        builder = ClientBuilder().no_proxy().follow_redirects(False).user_agent(USER_AGENT)
        if is_secure:
            import certifi

            builder = builder.add_root_certificate_pem(Path(certifi.where()).read_bytes())
        self._client = builder.connect_timeout(timedelta(seconds=CONNECT_TIMEOUT)).build()

    async def send(self, request: Request) -> Response:
        try:
            builder = self._client.request(request.method, request.url).headers(request.headers)
            stream = builder.body_bytes(request.content).build_streamed()
        except (ValueError, exceptions.PyreqwestError) as error:
            raise SetupError(f"The request's address or method cannot be used: {error}") from None
        body = bytearray()
        try:
            async with stream as response:
                reader = response.body_reader
                while (chunk := await reader.read()) is not None:
                    body += chunk
                    check_size(body)
                return Response(response.status, _readable(response.headers), bytes(body))
        except asyncio.CancelledError:
            # pyreqwest raises a new one, which anyio's deadlines would not know for their own.
            await anyio.lowlevel.checkpoint_if_cancelled()
            raise
        except exceptions.PyreqwestError as error:
            causes = (getattr(error, "details", None) or {}).get("causes") or [{"message": error.message}]
            is_unsent = isinstance(error, exceptions.ConnectError | exceptions.ConnectTimeoutError)
            raise (not_connected if is_unsent else broken_off)(causes[-1]["message"]) from None

    async def close(self) -> None:
        await self._client.close()


def _readable(headers: HeaderMap) -> dict[str, str]:
    """pyreqwest cannot give a value that is not ASCII, which must not cost the reply."""
    found = {}
    for name in headers:
        with suppress(ValueError):
            found[name] = ", ".join(headers.getall(name))
    return found
