"""How long a provider waits for the network, and how often it tries again."""

from collections.abc import Mapping
from typing import Any

from typed_evals.core.errors import SetupError
from typed_evals.models.settings import Policy
from typed_evals.promptfoo.project import Project


def policy_of(project: Project, config: Mapping[str, Any]) -> Policy:
    retries, milliseconds = config.get("maxRetries"), project.env.get("REQUEST_TIMEOUT_MS") or "300000"
    if retries is not None and not str(retries).isdecimal():
        raise SetupError(f"`maxRetries` must be a whole number from 0 up, not {retries!r}.")
    if not (milliseconds.isdecimal() and int(milliseconds)):
        raise SetupError(f"REQUEST_TIMEOUT_MS must be a whole number above 0, not {milliseconds!r}.")
    # It ends before the task's own deadline, so that the fault is put down to the provider.
    return Policy(retries if retries is None else int(retries), int(milliseconds) / 1000, project.timeout * 0.9)
