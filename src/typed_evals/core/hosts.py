"""Where the one-line assertions find the test runner. The pytest plugin imports this in every session."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from typed_evals.testing import Host

hosts: list[Callable[[], Host | None]] = []
"""One for each pytest session in this process, the innermost last."""
