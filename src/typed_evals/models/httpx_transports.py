"""Sending with httpx: for proxies, the user's certificates, trio, and the user's own transport."""

import functools
import ssl

import httpx

from typed_evals.core.errors import SetupError
from typed_evals.models.faults import broken_off, not_connected
from typed_evals.models.traffic import Request, Response
from typed_evals.models.transport import CONNECT_TIMEOUT, USER_AGENT, check_size


@functools.lru_cache(maxsize=4)
def trusting(authorities: tuple[tuple[str, str], ...]) -> ssl.SSLContext:
    """Shared, since making one takes 20 ms. Node's variable adds to the usual roots; the others replace them."""
    replaces = any(name != "NODE_EXTRA_CA_CERTS" for name, _ in authorities)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if replaces else httpx.create_ssl_context(trust_env=False)
    if not replaces:
        # As the native transport does, so that a company's own authority is trusted behind its proxy too.
        context.load_default_certs()
    for name, path in authorities:
        try:
            context.load_verify_locations(*((None, path) if name == "SSL_CERT_DIR" else (path,)))
        except OSError as error:
            raise SetupError(f"{name} names {path}, which holds no usable certificates: {error}") from None
    return context


class Connection:
    def __init__(self, transport: httpx.AsyncBaseTransport) -> None:
        self._transport = transport

    async def send(self, request: Request) -> Response:
        headers, limits = {"user-agent": USER_AGENT, **request.headers}, {"timeout": {"connect": CONNECT_TIMEOUT}}
        body = bytearray()
        try:
            response = await self._transport.handle_async_request(
                httpx.Request(request.method, request.url, headers=headers, content=request.content, extensions=limits)
            )
            try:
                async for chunk in response.aiter_bytes():
                    body += chunk
                    check_size(body)
            finally:
                await response.aclose()
        except httpx.InvalidURL as error:
            raise SetupError(f"The request's address cannot be used: {error}") from None
        except (httpx.HTTPError, OSError) as error:
            is_unsent = isinstance(error, httpx.ConnectError | httpx.ConnectTimeout | httpx.ProxyError)
            raise (not_connected if is_unsent else broken_off)(str(error) or type(error).__name__) from None
        response.headers.pop("content-encoding", None)
        return Response(response.status_code, dict(response.headers), bytes(body))

    async def close(self) -> None:
        await self._transport.aclose()


class ConnectionEach:
    """One connection for each request in flight. httpx's pool takes time for each request in proportion to its size."""

    def __init__(self, context: ssl.SSLContext, proxy: str | None) -> None:
        is_secure_proxy = (proxy or "").startswith("https")
        try:
            through = httpx.Proxy(proxy, ssl_context=context if is_secure_proxy else None) if proxy else None
            self._open = functools.partial(httpx.AsyncHTTPTransport, verify=context, proxy=through)
            self._idle = [Connection(self._open())]
        except (ValueError, ImportError, httpx.InvalidURL) as error:
            raise SetupError(f"The proxy that the environment names cannot be used: {error}") from None

    async def send(self, request: Request) -> Response:
        connection = self._idle.pop() if self._idle else Connection(self._open())
        try:
            return await connection.send(request)
        finally:
            self._idle.append(connection)

    async def close(self) -> None:
        while self._idle:
            await self._idle.pop().close()
