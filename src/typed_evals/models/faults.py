"""What a failed request means: try again, wait, give up on this call, or stop calling the endpoint."""

from __future__ import annotations

import json
import math
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from typed_evals.models.traffic import Response

_SPENT = re.compile(
    r"insufficient_quota|credit_balance_exhausted|billing_not_active|billing_hard_limit|_spend_limit_(exceeded|reached)"
    r"|PerDay|credit balance is too low|specified (workspace )?API usage limits"
)
_BAD_KEY = re.compile(r"API_KEY_INVALID|API key (not valid|expired)|invalid_api_key|Incorrect API key")
_FORBIDDEN = re.compile(r"key|token|permission|authori[sz]|authenticat|access to|country|suspended", re.IGNORECASE)
_MODERATED = re.compile(r"moderation|flagged|content|guardrail", re.IGNORECASE)
_RETRY_DELAY = re.compile(r'"retryDelay":\s*"(\d+(?:\.\d+)?)s"')
# The log probability of an impossible token is the one number beyond JSON that a reply has a use for.
_DECODER = json.JSONDecoder(parse_constant={"-Infinity": -math.inf}.get)
_STATUS_OF_KIND = {
    **dict.fromkeys(("rate_limit_exceeded", "rate_limit_error", "insufficient_quota"), 429),
    **dict.fromkeys(("server_error", "api_error", "overloaded_error"), 500),
    **dict.fromkeys(("invalid_api_key", "authentication_error"), 401),
}


@dataclass(eq=False)
class Fault(Exception):
    """One request failed. `message` continues a sentence that begins with the endpoint, and is not yet scrubbed."""

    message: str
    status: int | None = None
    may_retry: bool = False
    retry_after: float | None = None
    stops: str | None = None
    """Set when no later request can succeed: the cause, in a few words."""
    stops_model_only: bool = False
    is_billed: bool = False
    """The model may have done its work, so a budget must count it."""
    is_unreachable: bool = False


def not_connected(cause: str) -> Fault:
    if "certificate" in cause.lower():
        return Fault(f"could not be trusted: {cause}. SSL_CERT_FILE can name your own authority")
    return Fault(f"could not be reached: {cause}", may_retry=True, is_unreachable=True)


def broken_off(cause: str) -> Fault:
    return Fault(f"did not finish its answer: {cause}", may_retry=True, is_billed=True)


def json_of(response: Response) -> Any:
    """`None` if it is not JSON. A reply that was cut within a character is still read."""
    try:
        return _DECODER.decode(response.content.decode("utf-8-sig", "replace"))
    except (ValueError, RecursionError):
        return None


def error_in(reply: Any) -> Any:
    """The error that a reply holds, whatever its status."""
    if not isinstance(reply, dict):
        return None
    return reply.get("error") or (reply if reply.get("object") == "error" else None)


def fault_of(response: Response, reply: Any = None) -> Fault:
    """For a response with an error status, or whose JSON holds an error."""
    error = error_in(reply)
    status, text = response.status, response.text if reply is None else json.dumps(reply, ensure_ascii=False)
    said = error.get("message") or text if isinstance(error, dict) else error or _without_markup(text)
    message = f"answered {status}{' with an error' if status < 300 else ''}: {said or 'an empty body'}"
    if 300 <= status < 400:
        location = response.headers.get("location", "no address").partition("?")[0]  # A query may hold credentials.
        return Fault(f"redirects to {location}. Use that address, if you trust it", status)
    if status < 300:
        status = _status_within(error)
    retry_after = _retry_after(response.headers, text)
    if status == 401 or (status in (400, 403) and _BAD_KEY.search(text)):
        return Fault(message, status, stops="the key was refused")
    if (status == 402 and retry_after is None) or (status in (400, 403, 429) and _SPENT.search(text)):
        return Fault(message, status, stops="the quota is spent", stops_model_only="PerDay" in text)
    if status == 403 and error and _FORBIDDEN.search(text) and not _MODERATED.search(str(said)):
        return Fault(message, status, stops="access was refused", stops_model_only=True)
    may_retry = status in (402, 408, 409, 429) or status >= 500
    may_retry = {"true": True, "false": False}.get(response.headers.get("x-should-retry", ""), may_retry)
    return Fault(message, status, may_retry, retry_after)


def unreadable(response: Response, wanted: str) -> Fault:
    shown = _without_markup(response.text) or "an empty body"
    message = f"answered {response.status}, but not with {wanted}: {shown}"
    return Fault(message, response.status, may_retry=True, is_billed=True)


def _without_markup(text: str) -> str:
    return f"an HTML page: {re.sub(r'<[^<>]*>', ' ', text)}" if text.lstrip().startswith("<") else text.strip()


def _status_within(error: Any) -> int:
    """Relays put the real status in the body of a 200."""
    for code in (str(error.get(key)) for key in ("code", "status", "type")) if isinstance(error, dict) else ():
        if code.isdecimal() and 400 <= int(code) < 600:
            return int(code)
        if code in _STATUS_OF_KIND:
            return _STATUS_OF_KIND[code]
    return 200


def _retry_after(headers: Mapping[str, str], text: str) -> float | None:
    in_body = _RETRY_DELAY.search(text)
    given = headers.get("retry-after")
    for value, unit in ((headers.get("retry-after-ms"), 0.001), (given, 1), (in_body and in_body[1], 1)):
        with suppress(TypeError, ValueError):
            if 0 <= (seconds := float(value) * unit) < math.inf:  # type: ignore[arg-type]
                return seconds
    from email.utils import mktime_tz, parsedate_tz

    with suppress(OverflowError, ValueError):
        if given and (date := parsedate_tz(given)):
            return max(mktime_tz(date) - time.time(), 0.0)
    return None
