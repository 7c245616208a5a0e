"""The connections to one origin.

httpx's own pool takes time for each request in proportion to its size, so it is never used as one large pool.
"""

import asyncio
import functools
import os
import ssl
import urllib.request
from datetime import timedelta
from pathlib import Path

import anyio.lowlevel
import httpx

from typed_evals.core.errors import SetupError
from typed_evals.core.secrets import register_secret

_CONNECT_TIMEOUT = 15.0
LARGEST_REPLY = 64 * 2**20
_CA_VARIABLES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")


class ReplyTooLarge(httpx.HTTPError):
    def __init__(self) -> None:
        super().__init__(f"the reply is larger than {LARGEST_REPLY // 2**20} MB")


def open_transport(url: httpx.URL, context: ssl.SSLContext | None = None) -> httpx.AsyncBaseTransport:
    """On the loop that will use it. Its responses come already read."""
    proxy = _proxy_for(url)
    authorities = tuple((name, os.environ[name]) for name in _CA_VARIABLES if os.environ.get(name))
    if url.scheme == "http" and not (proxy or "").startswith("https"):
        authorities = ()
    # Certificates that OpenSSL accepts, such as a self-signed one, are not all accepted by the fast transport.
    if proxy or authorities or context or not _may_use_reqwest():
        return _ConnectionEach(context or _ssl_context(authorities), proxy)
    return _Reqwest(is_secure=url.scheme == "https")


def _proxy_for(url: httpx.URL) -> str | None:
    proxies = urllib.request.getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if not proxy or urllib.request.proxy_bypass(url.netloc.decode()) or urllib.request.proxy_bypass(url.host):
        return None
    proxy = proxy if "://" in proxy else f"http://{proxy}"
    register_secret(httpx.URL(proxy).password)
    return proxy


@functools.lru_cache(maxsize=4)
def _ssl_context(authorities: tuple[tuple[str, str], ...]) -> ssl.SSLContext:
    """Shared, since making one takes 20 ms. Node's variable adds to the usual roots; the others replace them."""
    replaces = any(name != "NODE_EXTRA_CA_CERTS" for name, _ in authorities)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if replaces else httpx.create_ssl_context(trust_env=False)
    for name, path in authorities:
        try:
            context.load_verify_locations(*((None, path) if name == "SSL_CERT_DIR" else (path,)))
        except OSError as error:
            raise SetupError(f"{name} names {path}, which holds no usable certificates: {error}") from None
    return context


@functools.cache
def _first_process() -> int:
    return os.getpid()


def _may_use_reqwest() -> bool:
    """It needs asyncio, and a thread of its own that does not survive a fork."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return _first_process() == os.getpid()


class _Reqwest(httpx.AsyncBaseTransport):
    """Sockets and HTTP in native code, off the interpreter's lock."""

    def __init__(self, *, is_secure: bool) -> None:
        from pyreqwest.client import ClientBuilder

        builder = ClientBuilder().no_proxy().follow_redirects(False).user_agent("typed-evals")
        if is_secure:
            import certifi

            builder = builder.add_root_certificate_pem(Path(certifi.where()).read_bytes())
        self._client = builder.connect_timeout(timedelta(seconds=_CONNECT_TIMEOUT)).build()

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        from pyreqwest import exceptions

        headers = [(name.decode(), value.decode()) for name, value in request.headers.raw]
        builder = self._client.request(request.method, str(request.url)).headers(headers)
        body = bytearray()
        try:
            async with builder.body_bytes(request.content).build_streamed() as response:
                reader = response.body_reader
                while (chunk := await reader.read()) is not None:
                    body += chunk
                    if len(body) > LARGEST_REPLY:
                        raise ReplyTooLarge
                return httpx.Response(response.status, headers=list(response.headers.items()), content=bytes(body))
        except asyncio.CancelledError:
            # pyreqwest raises a new one, which anyio's deadlines would not know for their own.
            await anyio.lowlevel.checkpoint_if_cancelled()
            raise
        except exceptions.PyreqwestError as error:
            causes = (getattr(error, "details", None) or {}).get("causes") or [{"message": error.message}]
            is_unsent = isinstance(error, exceptions.ConnectError | exceptions.ConnectTimeoutError)
            raise (httpx.ConnectError if is_unsent else httpx.ReadError)(causes[-1]["message"]) from None

    async def aclose(self) -> None:
        await self._client.close()


class _ConnectionEach(httpx.AsyncBaseTransport):
    """httpx's own transport, one for each request in flight."""

    def __init__(self, context: ssl.SSLContext, proxy: str | None) -> None:
        is_secure_proxy = (proxy or "").startswith("https")
        through = httpx.Proxy(proxy, ssl_context=context if is_secure_proxy else None) if proxy else None
        self._open = functools.partial(httpx.AsyncHTTPTransport, verify=context, proxy=through)
        self._idle = [self._open()]

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        transport = self._idle.pop() if self._idle else self._open()
        request.extensions["timeout"] = {"connect": _CONNECT_TIMEOUT}
        request.headers.setdefault("user-agent", "typed-evals")
        try:
            response = await transport.handle_async_request(request)
            try:
                body = bytearray()
                async for chunk in response.aiter_bytes():
                    body += chunk
                    if len(body) > LARGEST_REPLY:
                        raise ReplyTooLarge
            finally:
                await response.aclose()
        finally:
            self._idle.append(transport)
        response.headers.pop("content-encoding", None)
        return httpx.Response(response.status_code, headers=response.headers, content=bytes(body))

    async def aclose(self) -> None:
        while self._idle:
            await self._idle.pop().aclose()
