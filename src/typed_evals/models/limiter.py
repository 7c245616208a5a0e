"""How many requests one endpoint is sent at a time."""

from collections import deque

import anyio


class Limiter:
    """Permits in order of arrival. Their number halves under 429, and grows back with each answer."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._limit = float(most)
        self._held = 0
        self._waiting: deque[anyio.Event] = deque()
        self.era = 0
        """Counts the times that it has narrowed."""

    @property
    def is_narrowed(self) -> bool:
        return self._limit < self._most

    def try_acquire(self) -> bool:
        is_free = self._held < int(self._limit) and not self._waiting
        self._held += is_free
        return is_free

    async def wait_for_permit(self, *, is_retry: bool) -> None:
        turn = anyio.Event()
        # A retry has a deadline running, so it goes first.
        (self._waiting.appendleft if is_retry else self._waiting.append)(turn)
        try:
            await turn.wait()
        except BaseException:
            if turn.is_set():
                self.release()
            else:
                self._waiting.remove(turn)
            raise

    def release(self) -> None:
        self._held -= 1
        while self._waiting and self._held < int(self._limit):
            self._held += 1
            self._waiting.popleft().set()

    def narrow(self, era: int) -> None:
        """Requests that were sent together and refused together count once."""
        if era == self.era:
            self.era += 1
            self._limit = max(min(self._limit, self._held) / 2, 1.0)

    def widen(self) -> None:
        self._limit = min(self._limit + max(0.5 / self._limit, 0.1), self._most)
