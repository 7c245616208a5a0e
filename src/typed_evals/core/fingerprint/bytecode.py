"""Reads what a function uses and changes from its bytecode."""

import dis
import functools
import types
from collections.abc import Iterator
from typing import Any

from typed_evals.core.encoding import digest

LOCAL, ATTRIBUTE = "local ", "."
_MUTATORS = frozenset(
    {"add", "append", "appendleft", "clear", "discard", "extend", "insert", "pop", "popleft", "remove", "setdefault"}
    | {"update"}
)


def _nested_code(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _nested_code(constant)


@functools.lru_cache(maxsize=4096)
def read_code(code: types.CodeType) -> tuple[str, tuple[str, ...], frozenset[str]]:
    """A digest of the code, the names that it uses, and those among them that it changes.

    What a function changes, such as a counter or a cache, is its state and not its identity.
    """
    body = []
    names: set[str] = set()
    changed: set[str] = set()
    for part in _nested_code(code):
        constants = [constant for constant in part.co_consts if not isinstance(constant, types.CodeType)]
        body.append([part.co_code, part.co_names, constants])
        names.update(part.co_names)
        changed.update(_written_names(part))
    return digest(body), tuple(sorted(names)), frozenset(changed)


def _written_names(code: types.CodeType) -> Iterator[str]:
    """Globals and closure variables by name; attributes and local variables with their prefix."""
    # In `a.b[k] = v` and `a.b.append(v)`, the load of `b` starts in the same place as the write.
    last_load: dict[Any, str] = {}
    for step in dis.get_instructions(code):
        place, action = step.positions and (step.positions.lineno, step.positions.col_offset), step.opname
        if action in ("STORE_GLOBAL", "STORE_DEREF", "STORE_ATTR"):
            yield (ATTRIBUTE if action == "STORE_ATTR" else "") + step.argval
        elif action == "STORE_SUBSCR" or (action in ("LOAD_METHOD", "LOAD_ATTR") and step.argval in _MUTATORS):
            yield last_load.get(place, last_load.get("fused", ""))
        elif action in ("LOAD_GLOBAL", "LOAD_DEREF", "LOAD_ATTR"):
            last_load[place] = (ATTRIBUTE if action == "LOAD_ATTR" else "") + step.argval
        elif action.startswith("LOAD_FAST"):
            # From Python 3.13 two loads may be one instruction, which has the place of the first.
            first, second = step.argval if isinstance(step.argval, tuple) else (step.argval, None)
            last_load[place] = LOCAL + first
            last_load.update({"fused": LOCAL + second} if second else {})
        elif action.startswith("CALL"):
            last_load[place] = ""
