"""Turns an exception from the user's code into a record, and tells an outage from a crash."""

from collections.abc import Iterator
from pathlib import Path

from typed_evals.core.errors import EvaluatorError, ProviderError, TypedEvalsError
from typed_evals.core.records import ErrorInfo, ErrorSource
from typed_evals.core.secrets import known_secrets, scrub

# By top-level module and class name, so that none of these libraries has to be imported.
_PROVIDER_ERRORS = {
    ("aiohttp", "ClientError"),
    ("anthropic", "AnthropicError"),
    ("azure", "AzureError"),
    ("botocore", "ClientError"),
    ("botocore", "ConnectionError"),
    ("botocore", "HTTPClientError"),
    ("cohere", "ApiError"),
    ("google", "APIError"),
    ("google", "GoogleAPIError"),
    ("groq", "GroqError"),
    ("httpx", "HTTPError"),
    ("httpx2", "HTTPError"),
    ("mistralai", "MistralError"),
    ("ollama", "ResponseError"),
    ("openai", "OpenAIError"),
    ("pydantic_ai", "ModelAPIError"),
    ("pydantic_ai", "ModelHTTPError"),
    ("requests", "ConnectionError"),
    ("requests", "HTTPError"),
    ("requests", "Timeout"),
    ("urllib", "URLError"),
}
_PACKAGE = str(Path(__file__).parent.parent)


def is_provider_fault(error: BaseException) -> bool:
    return any(
        isinstance(cause, ProviderError)
        or any((base.__module__.partition(".")[0], base.__name__) in _PROVIDER_ERRORS for base in type(cause).__mro__)
        for cause in _causes(error, set())
    )


def _causes(error: BaseException, seen: set[int]) -> Iterator[BaseException]:
    """The error, what it was raised `from`, and the members of a group."""
    if id(error) not in seen:
        seen.add(id(error))
        yield error
        for inner in (error.__cause__, *(error.exceptions if isinstance(error, BaseExceptionGroup) else ())):
            if inner is not None:
                yield from _causes(inner, seen)


def describe_error(error: BaseException, source: ErrorSource) -> ErrorInfo:
    """A scrubbed record. A task's error that came from a provider gets the source `"provider"`."""
    import traceback

    if source == "task" and is_provider_fault(error):
        source = "provider"
    while isinstance(error, BaseExceptionGroup) and len(error.exceptions) == 1:
        error = error.exceptions[0]
    secrets = known_secrets()
    if isinstance(error, TypedEvalsError):
        raw = error.raw if isinstance(error, EvaluatorError) else None
        return ErrorInfo(source, scrub(str(error), secrets), raw=raw and scrub(raw, secrets))
    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename.startswith(_PACKAGE):
        frames = frames.tb_next
    described = traceback.TracebackException(type(error), error, frames, limit=-20)
    message = "".join(described.format_exception_only()).strip()
    return ErrorInfo(source, scrub(message, secrets), scrub("".join(described.format()), secrets))
