"""How a provider that runs on the event loop waits: for the network, and for a script."""

import math
from collections.abc import Mapping
from typing import Any

from typed_evals.core.errors import SetupError
from typed_evals.models.hosting import Caller
from typed_evals.models.settings import Policy
from typed_evals.promptfoo.project import Project
from typed_evals.promptfoo.scripts import Script


def policy_of(project: Project, config: Mapping[str, Any]) -> Policy:
    retries, milliseconds = config.get("maxRetries"), project.env.get("REQUEST_TIMEOUT_MS") or "300000"
    if retries is not None and not str(retries).isdecimal():
        raise SetupError(f"`maxRetries` must be a whole number from 0 up, not {retries!r}.")
    if not (milliseconds.isdecimal() and int(milliseconds)):
        raise SetupError(f"REQUEST_TIMEOUT_MS must be a whole number above 0, not {milliseconds!r}.")
    # It ends before the task's own deadline, so that the fault is put down to the provider.
    return Policy(retries if retries is None else int(retries), int(milliseconds) / 1000, project.timeout * 0.9)


async def call_script(script: Script, *arguments: Any) -> Any:
    """In a thread, so that a slow script adds nothing to the latency of other calls."""
    import anyio.to_thread

    limiter = Caller.here().loop.resource("threads", lambda: anyio.CapacityLimiter(math.inf))
    return await anyio.to_thread.run_sync(script.call_sync, *arguments, abandon_on_cancel=True, limiter=limiter)
