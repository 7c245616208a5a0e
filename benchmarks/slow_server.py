"""A model server on loopback that answers every request after a fixed delay, and costs almost no CPU itself."""

import asyncio
import json
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_USAGE = {"prompt_tokens": 12, "completion_tokens": 1, "total_tokens": 13}
_LENGTH = re.compile(rb"content-length: *(\d+)", re.IGNORECASE)


def _reply(message: dict[str, object]) -> bytes:
    choice = {"index": 0, "message": {"role": "assistant", **message}, "finish_reason": "stop"}
    head = {"id": "1", "object": "chat.completion", "created": 1, "model": "gpt-4.1"}
    body = json.dumps({**head, "choices": [choice], "usage": _USAGE}).encode()
    return b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body)


class _Connection(asyncio.Protocol):
    def __init__(self, delay: float, reply: bytes) -> None:
        self._delay, self._reply, self._received = delay, reply, b""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.Transport)
        self._write = transport.write

    def data_received(self, data: bytes) -> None:
        self._received += data
        head, is_whole, rest = self._received.partition(b"\r\n\r\n")
        length = int(found[1]) if (found := _LENGTH.search(head)) else 0
        if is_whole and len(rest) >= length:
            self._received = rest[length:]
            asyncio.get_running_loop().call_later(self._delay, self._write, self._reply)


async def _serve(delay: float, reply: bytes) -> None:
    loop = asyncio.get_running_loop()
    server = await loop.create_server(lambda: _Connection(delay, reply), "127.0.0.1", backlog=2048)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


@contextmanager
def slow_server(delay: float = 0.05, **message: object) -> Iterator[str]:
    """Its base address, which ends in `/v1`. Any path gets a chat completion with this message, by default `ok`."""
    arguments = [sys.executable, __file__, str(delay), json.dumps(message or {"content": "ok"})]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        try:
            yield f"http://127.0.0.1:{int(process.stdout.readline())}/v1"
        finally:
            process.terminate()


if __name__ == "__main__":
    asyncio.run(_serve(float(sys.argv[1]), _reply(json.loads(sys.argv[2]))))
