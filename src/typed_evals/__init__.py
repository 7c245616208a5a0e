"""Typed regression tests for LLM applications. Each name in `__init__.pyi` loads on first use.

PYTEST_DONT_REWRITE, since a program may import this before it starts pytest, whose plugin it holds.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
