"""One call of a model: the cache, the budget, the exchange, and the record that it leaves."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Mapping
from time import perf_counter
from typing import Any

import anyio
import msgspec
from msgspec.structs import replace

from typed_evals.core.errors import ProviderError, SetupError
from typed_evals.core.records import ModelCall, Usage
from typed_evals.core.secrets import known_secrets, scrub_data
from typed_evals.core.values import encodable
from typed_evals.models.budget import Charge
from typed_evals.models.cache import Entry, OpenCache, request_key
from typed_evals.models.completion import Completion
from typed_evals.models.endpoint import Endpoint, Exchange
from typed_evals.models.faults import Fault, error_in, fault_of, json_of, unreadable
from typed_evals.models.hosting import Caller
from typed_evals.models.messages import Message
from typed_evals.models.target import Target
from typed_evals.models.traffic import Request, Response

_SCHEMA_WORDS = "schema|format|structured|grammar|json"


class Call:
    def __init__(
        self,
        target: Target,
        caller: Caller,
        messages: list[Message],
        settings: Mapping[str, Any],
        accept: Callable[[Completion], bool] | None,
    ) -> None:
        self._recorder, self._loop, self._started, self._payer = caller
        self._target, self._messages = target, messages
        self._settings, self._accept = settings, accept
        self._exchange: Exchange | None = None
        self._charge: Charge | None = None
        self._reply = b""
        self.record: ModelCall | None = None

    async def make(self) -> Completion:
        recorder = self._recorder
        try:
            cache = OpenCache.of(recorder.scope) if recorder else None
            done = await (self._ask() if cache is None else self._ask_cache_first(cache))
            had_tools = bool(self._settings.get("tools") or self._settings.get("extra_body", {}).get("tools"))
            self.record = ModelCall(
                *(done.model, done.usage, done.latency, done.finish_reason, done.truncated, done.cached, False),
                *(done.tool_calls, done.reasoning, had_tools),
            )
            return done
        finally:
            if self.record is None and self._exchange is not None and self._exchange.requests:
                self.record = ModelCall(self._target.id.name, Usage(self._exchange.requests), failed=True)
            if recorder is not None and self.record is not None:
                recorder.add_call(self.record, self._started, perf_counter())

    async def _ask_cache_first(self, cache: OpenCache) -> Completion:
        assert self._recorder is not None
        body, optional = _encode(self._body(self._settings)), self._settings.get("optional", ())
        request = request_key(self._target.address, body, self._recorder.repeat, optional)
        # A case that asks the same thing twice wants two samples.
        taken, sample = self._recorder.cache_keys, 0
        while (key := request + str(sample).encode()) in taken:
            sample += 1
        taken.add(key)
        # Cases that ask the same thing will share one entry in the next run, so they share one reply in this.
        in_flight: dict[bytes, anyio.Event] = self._loop.resource("requests for the cache", dict)
        answered = anyio.Event()
        is_kept = False
        try:
            if (first := in_flight.setdefault(key, answered)) is not answered:
                await first.wait()
            if (entry := cache.get(key)) and (hit := self._from_entry(entry)) and (is_kept := self._is_accepted(hit)):
                return hit
            done = await self._ask()
            if (is_kept := self._is_accepted(done)) and not _holds_secret(self._reply, done.raw):
                cache.put(key, Entry(done.latency, done.usage.cost, self._reply))
            return done
        finally:
            if not is_kept:
                taken.discard(key)
            if in_flight.get(key) is answered:
                in_flight.pop(key).set()

    def _is_accepted(self, completion: Completion) -> bool:
        return self._accept is None or self._accept(completion)

    def _from_entry(self, entry: Entry) -> Completion | None:
        try:
            done = self._parse(Response(200, {}, entry.body))
        except Fault:
            return None
        usage = replace(done.usage, cost=entry.cost, unpriced=int(entry.cost is None))
        return replace(done, usage=usage, latency=entry.latency, cached=True)

    async def _ask(self) -> Completion:
        target, recorder, options = self._target, self._recorder, self._target.options
        endpoint = Endpoint.on(self._loop, target.address, recorder, options.get("transport"))
        exchange = self._exchange = Exchange(endpoint, target.policy, recorder, target.id.name)
        optional = self._settings.get("optional", ())
        refused = endpoint.refused_settings.setdefault(target.id.name, set()) if optional else set()
        while True:
            settings = {
                name: value for name, value in self._settings.items() if not (name in refused and name in optional)
            }
            body = self._body(settings)
            if (payer := self._payer) is not None and payer.scope.budget is not None:
                has_output, may_wait = not target.wire.is_embedding, recorder is None or self._loop is payer.scope.loop
                self._charge = Charge(payer, target.label, target.price, body, has_output=has_output, may_wait=may_wait)
            request = Request("POST", target.address.url, target.address.headers, _encode(body))
            try:
                done = await exchange.send(request, self._read, self._charge)
            except ProviderError as error:
                blamed = {name for name in optional if name in settings and self._blames(error, name)}
                if not blamed:
                    raise
                refused |= blamed
            else:
                usage = done.usage if exchange.requests == 1 else replace(done.usage, requests=exchange.requests)
                return replace(done, usage=usage, latency=exchange.latency)

    def _body(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        try:
            return self._target.wire.write(self._target.id.name, self._messages, settings)
        except (LookupError, TypeError, AttributeError) as error:
            title = self._target.wire.title
            raise SetupError(f"The messages or tools are not in a form that {title} takes: {error!r}") from error

    def _blames(self, error: ProviderError, setting: str) -> bool:
        sent_as = self._target.wire.names.get(setting, setting).rpartition(".")[2]
        words = _SCHEMA_WORDS if setting == "schema" else f"{setting}|{sent_as}"
        return error.status in (400, 422) and re.search(words, str(error), re.IGNORECASE) is not None

    def _read(self, response: Response) -> Completion:
        done = self._parse(response)
        self._reply = response.content
        cost = self._target.cost_of(done)
        usage = replace(done.usage, cost=cost, unpriced=int(cost is None))
        if self._charge is not None:
            self._charge.pay(usage)
        return replace(done, usage=usage)

    def _parse(self, response: Response) -> Completion:
        wire, name = self._target.wire, self._target.id.name
        reply = json_of(response)
        if (error := error_in(reply)) or not response.is_success:
            # Azure reports a blocked prompt as an error, where others give a reply.
            if response.status == 400 and isinstance(error, dict) and error.get("code") == "content_filter":
                refusal = str(error.get("message") or "A content filter blocked the prompt.")
                return Completion("", (), "content_filter", Usage(1, 0, 0), refusal, model=name, raw=reply)
            raise fault_of(response, reply)
        try:
            done = wire.read(reply)
        except (LookupError, TypeError, AttributeError):
            raise unreadable(response, f"a reply of {wire.title}") from None
        if wire.is_embedding and len(done.vectors) != len(self._messages):
            raise Fault(f"gave {len(done.vectors)} embeddings for {len(self._messages)} texts", is_billed=True)
        if wire.may_hide_truncation and done.usage.output_tokens == self._settings.get("max_tokens", -1):
            done = replace(done, finish_reason="length") if done.finish_reason == "stop" else done
        return replace(done, raw=reply, model=done.model or name)


def _encode(body: dict[str, Any]) -> bytes:
    try:
        return msgspec.json.encode(body)
    except UnicodeEncodeError:
        return encodable(json.dumps(body, ensure_ascii=False)).encode()
    except TypeError as error:
        raise SetupError(f"The request cannot be written as JSON: {error}") from None


def _holds_secret(body: bytes, reply: Any) -> bool:
    """JSON can spell a secret with escapes, and only then is the slower search needed."""
    secrets = known_secrets()
    return any(secret.encode(errors="replace") in body for secret in secrets) or (
        b"\\" in body and scrub_data(reply, secrets) != reply
    )
