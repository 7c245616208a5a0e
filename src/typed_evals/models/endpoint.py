"""Sends requests to one endpoint, for everything in a run that calls it: turns, retries, deadlines and stopping."""

from __future__ import annotations

import random
import ssl
from collections.abc import Callable
from time import perf_counter
from typing import TYPE_CHECKING, NoReturn, TypeVar
from urllib.parse import urljoin, urlsplit

import anyio

from typed_evals.core.errors import ProviderError
from typed_evals.core.loop import EventLoop
from typed_evals.core.scope import Recorder
from typed_evals.core.secrets import scrub
from typed_evals.core.values import clip
from typed_evals.models.address import Address
from typed_evals.models.faults import Fault
from typed_evals.models.limiter import Limiter
from typed_evals.models.settings import Policy
from typed_evals.models.traffic import Request, Response, Transport
from typed_evals.models.transport import open_transport

if TYPE_CHECKING:
    import httpx

    from typed_evals.models.budget import Charge

T = TypeVar("T")

_RETRIES = 3
_RETRIES_WHILE_OTHERS_PASS = 10
_LONGEST_WAIT = 120.0
_FIRST_BACKOFF, _LONGEST_BACKOFF = 0.5, 8.0
_NAP = 0.1
"""A wait is slept in pieces, to notice Ctrl-C or a dead key."""
_BUDGET_NAP = 0.01
_REDIRECTS = (301, 302, 303, 307, 308)
_MOST_REDIRECTS = 5
_IN_FLIGHT_OUTSIDE_A_RUN = 64


class Endpoint:
    """The state that all callers of one address with one key share. It is used on one event loop."""

    def __init__(self, address: Address, most: int, transport: Transport) -> None:
        self.address, self.transport = address, transport
        self.limiter = Limiter(most)
        self.paused_until = 0.0
        self.answers = 0
        self.is_unreachable = False
        self.refused_settings: dict[str, set[str]] = {}
        """By model, the optional settings that it has turned down."""
        self.stopped: dict[str | None, str] = {}
        """Why no more calls are made: by model, or under `None` for all."""

    @classmethod
    def on(
        cls,
        loop: EventLoop,
        address: Address,
        recorder: Recorder | None,
        own: httpx.AsyncBaseTransport | ssl.SSLContext | None,
    ) -> Endpoint:
        """`own` is the user's transport, which stays open afterwards, or the user's certificates."""

        def create() -> Endpoint:
            most = recorder.scope.max_concurrency if recorder else _IN_FLIGHT_OUTSIDE_A_RUN
            if own is not None and not isinstance(own, ssl.SSLContext):
                from typed_evals.models.httpx_transports import Connection

                return cls(address, most, Connection(own))
            transport = open_transport(address.base, own)
            loop.on_close(transport.close)
            return cls(address, most, transport)

        return loop.resource(("endpoint", address.identity, own), create)


class Exchange:
    """One call, with its retries. `recorder` is `None` outside a run, where nothing stops an endpoint for good."""

    def __init__(self, endpoint: Endpoint, policy: Policy, recorder: Recorder | None, name: str) -> None:
        self._endpoint, self._policy, self._recorder, self._name = endpoint, policy, recorder, name
        self._give_up_at = self._not_before = 0.0
        self.requests = 0
        self.latency = 0.0
        """Of the last request."""

    async def send(self, request: Request, read: Callable[[Response], T], charge: Charge | None = None) -> T:
        """`read` raises `Fault` for a response that is no answer. Raises `ProviderError` or `RunStopped`."""
        endpoint, limiter = self._endpoint, self._endpoint.limiter
        failures, last, answers = 0, None, endpoint.answers
        while True:
            await self._wait(None, last)
            if not limiter.try_acquire():
                await self._queue(last)
            try:
                await self._wait(charge, last)
                era = limiter.era
                try:
                    answer = await self._request(request, read, charge)
                except Fault as fault:
                    self._learn_from(fault, era)
                    last = fault
                else:
                    endpoint.answers += 1
                    limiter.widen()
                    return answer
            finally:
                limiter.release()
            failures += 1
            self._plan_retry(last, failures, is_crowded=last.status == 429 and endpoint.answers > answers)

    def _time_left(self) -> float:
        """The deadline runs from when the endpoint is first asked, or first holds the call back."""
        self._give_up_at = self._give_up_at or perf_counter() + self._policy.deadline
        return self._give_up_at - perf_counter()

    def _run_out_of_time(self, last: Fault | None) -> NoReturn:
        ending = f"No time is left within the deadline of {self._policy.deadline:g} s."
        self._fail(last or Fault("is limiting requests", 429), ending)

    async def _queue(self, last: Fault | None) -> None:
        limiter = self._endpoint.limiter
        with anyio.move_on_after(self._time_left() if last or limiter.is_narrowed else None):
            return await limiter.wait_for_permit(is_retry=last is not None)
        self._run_out_of_time(last)

    async def _wait(self, charge: Charge | None, last: Fault | None) -> None:
        """Until this call's back-off and the endpoint's pause are over, and the budget has room."""
        endpoint, recorder = self._endpoint, self._recorder
        while True:
            if recorder is not None and recorder.scope.interrupted:
                recorder.refuse("interrupted")
            stopped = endpoint.stopped.get(None) or endpoint.stopped.get(self._name)
            # After one refusal the answer will be thrown away, so nothing more is paid for it.
            if recorder is not None and (reason := recorder.refused or stopped):
                recorder.refuse(reason)
            pause = max(max(self._not_before, endpoint.paused_until) - perf_counter(), 0)
            if (pause or self._give_up_at) and pause >= self._time_left():
                self._run_out_of_time(last)
            if pause:
                await anyio.sleep(min(pause, _NAP))
            elif charge is None or charge.reserve():
                return
            else:
                await anyio.sleep(_BUDGET_NAP)

    async def _request(self, request: Request, read: Callable[[Response], T], charge: Charge | None) -> T:
        started = perf_counter()
        timeout = min(self._policy.timeout, self._time_left())
        self.requests += 1
        may_be_billed = True
        try:
            response = await self._fetch(request, timeout)
            self.latency = perf_counter() - started
            return read(response)
        except Fault as fault:
            may_be_billed = fault.is_billed
            raise
        finally:
            if charge is not None:
                charge.release(may_be_billed=may_be_billed)

    async def _fetch(self, request: Request, timeout: float) -> Response:
        with anyio.move_on_after(timeout):
            for _ in range(_MOST_REDIRECTS):
                response = await self._endpoint.transport.send(request)
                if response.status not in _REDIRECTS or (moved := _redirected(request, response)) is None:
                    break
                request = moved
            return response
        raise Fault(f"gave no answer within {timeout:.3g} s", may_retry=True, is_billed=True)

    def _learn_from(self, fault: Fault, era: int) -> None:
        """What one caller is told holds for all."""
        endpoint = self._endpoint
        if fault.status in (429, 529):
            endpoint.limiter.narrow(era)
        if fault.may_retry and fault.retry_after is not None:
            if fault.retry_after > _LONGEST_WAIT:
                fault.stops = f"it asked for a pause of {fault.retry_after:.0f} s"
            else:
                endpoint.paused_until = max(endpoint.paused_until, perf_counter() + fault.retry_after)
        if fault.stops and self._recorder is not None:
            target = f"{self._name} at {endpoint.address.base}" if fault.stops_model_only else endpoint.address.base
            reason = scrub(f"Calls to {target} stopped, because {fault.stops}: it {_sentence(fault.message)}")
            endpoint.stopped.setdefault(self._name if fault.stops_model_only else None, reason)
            self._recorder.scope.notes.setdefault(f"endpoint {target}", reason)

    def _plan_retry(self, fault: Fault, failures: int, *, is_crowded: bool) -> None:
        endpoint, retries = self._endpoint, self._policy.retries
        if fault.stops:
            hint = endpoint.address.key_hint if fault.status in (400, 401, 403) else ""
            self._fail(fault, f"Not tried again: {fault.stops}. {hint}")
        if retries is None:
            retries = _RETRIES_WHILE_OTHERS_PASS if is_crowded else _RETRIES
        # An address that has never answered is probably wrong, and each case need not find that out slowly.
        is_hopeless = fault.is_unreachable and endpoint.is_unreachable and not endpoint.answers
        if not fault.may_retry or failures > retries or is_hopeless:
            endpoint.is_unreachable = fault.is_unreachable and self._recorder is not None
            self._fail(fault, f"Gave up after {self.requests} requests." if self.requests > 1 else "")
        if fault.retry_after is None:
            backoff = min(_FIRST_BACKOFF * 2 ** min(failures - 1, 16), _LONGEST_BACKOFF)
            self._not_before = perf_counter() + backoff * _jitter.uniform(0.5, 1)
        else:
            self._not_before = perf_counter() + fault.retry_after * _jitter.uniform(1, 1.1)

    def _fail(self, fault: Fault, ending: str) -> NoReturn:
        base = self._endpoint.address.base
        who = f"{self._name} at {base}" if self._name else base
        raise ProviderError(scrub(f"{who} {_sentence(fault.message)} {ending}".strip()), status=fault.status) from None


_jitter = random.SystemRandom()
"""Not the shared generator, whose sequence a user may have seeded."""


def _sentence(message: str) -> str:
    return clip(" ".join(scrub(message).split()), 600).rstrip(".") + "."


def _redirected(request: Request, response: Response) -> Request | None:
    """The request to send next; `None` for another origin, which must not be given the key."""
    try:
        url = urljoin(request.url, response.headers["location"])
    except (KeyError, ValueError):
        return None
    if urlsplit(url.lower())[:2] != urlsplit(request.url.lower())[:2]:
        return None
    if response.status in (307, 308):
        return request._replace(url=url)
    headers = {name: value for name, value in request.headers.items() if not name.startswith("content-")}
    return Request("GET", url, headers, b"")
