"""Calls the user's functions that take the place of a model."""

import inspect
from collections.abc import Callable
from time import perf_counter
from typing import Any

from msgspec import structs

from typed_evals.core.errors import SetupError
from typed_evals.core.evaluator import name_of
from typed_evals.core.loop import in_thread, is_async
from typed_evals.core.records import ModelCall
from typed_evals.core.scope import current_recorder
from typed_evals.models.completion import Completion


def require_one_argument(function: Callable[..., Any], role: str, argument: str) -> None:
    """Found at the first call instead, it would come after the task had been paid for."""
    try:
        inspect.signature(function, follow_wrapped=False).bind(None)
    except ValueError:
        pass  # Some built-in functions do not tell their signature.
    except TypeError as error:
        raise SetupError(
            f"{role} is called with {argument} alone, and {name_of(function)} cannot be: {error}."
        ) from None


async def call_blocking(function: Callable[[Any], Any], argument: Any) -> Any:
    """Call code that may be sync or async, without holding up the loop."""
    if is_async(function):
        return await function(argument)
    returned = await in_thread(function, argument)
    return await returned if inspect.isawaitable(returned) else returned


async def call_stand_in(function: Callable[[Any], Any], argument: Any) -> Any:
    """Call a function that takes a model's place, and count the call unless it went through a `Model`, which did."""
    recorder, started = current_recorder.get(), perf_counter()
    counted = len(recorder.timed_calls) if recorder else 0
    returned = await call_blocking(function, argument)
    if recorder and len(recorder.timed_calls) == counted:
        ended = perf_counter()
        told = returned if isinstance(returned, Completion) else Completion()
        usage = structs.replace(told.usage, requests=1, unpriced=int(told.usage.cost is None))
        call = ModelCall(told.model or name_of(function), usage, ended - started, told.finish_reason, told.truncated)
        recorder.add_call(call, started, ended)
    return returned
