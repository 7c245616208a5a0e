"""Reads from a function's bytecode which values it names, and what it does with each."""

import dis
import functools
from collections.abc import Iterator
from types import CodeType
from typing import Any, Literal, NamedTuple

from typed_evals.core.fingerprint.tables import plain_digest

ANY_KEY = (...,)
MUTATORS = frozenset(
    "add append appendleft clear discard extend insert move_to_end pop popitem popleft remove setdefault update".split()
)
_GLOBAL_LOADS = ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS")
_LOCAL_ACCESS = ("LOAD_FAST", "STORE_FAST", "LOAD_DEREF", "LOAD_CLASSDEREF", "LOAD_FROM_DICT_OR_DEREF")
_NO_RESULT = ("POP_", "JUMP", "STORE_", "NOP", "NOT_TAKEN", "KW_NAMES")


class Use(NamedTuple):
    path: tuple[Any, ...]
    """`a.b["c"][d]` is `("a", "b", ("c",), ANY_KEY)`."""
    is_global: bool
    how: Literal["read", "assigned", "tested"] = "read"


def _nested(code: CodeType) -> list[CodeType]:
    return [code, *(part for each in code.co_consts if type(each) is CodeType for part in _nested(each))]


@functools.lru_cache(maxsize=4096)
def code_digest(code: CodeType) -> str:
    """Leaves out the file and the line numbers."""
    body = []
    for part in _nested(code):
        constants = (each for each in part.co_consts if type(each) is not CodeType)
        written = [sorted(map(repr, each)) if type(each) is frozenset else repr(each) for each in constants]
        body.append([part.co_code, part.co_exceptiontable, part.co_names, part.co_varnames, written])
    return plain_digest(body)


@functools.lru_cache(maxsize=4096)
def imports_in(code: CodeType) -> list[tuple[str, tuple[str, ...]]]:
    """The module, with its leading dots, and the names of each import statement."""
    found = []
    for part in _nested(code):
        if dis.opmap["IMPORT_NAME"] in part.co_code[::2]:
            steps = list(_instructions(part))
            for level, names, step in zip(steps, steps[1:], steps[2:], strict=False):
                if step.opname == "IMPORT_NAME":
                    found.append(("." * level.argval + step.argval, names.argval or ()))
    return found


@functools.lru_cache(maxsize=4096)
def uses_in(code: CodeType) -> tuple[Use, ...]:
    return tuple(dict.fromkeys(use for part in _nested(code) for use in _Reader(part, part is code).uses))


@functools.lru_cache(maxsize=4096)
def writes_in(code: CodeType) -> list[Use]:
    return [use for use in uses_in(code) if use.how == "assigned" or use.path[-1] in MUTATORS]


def names_in(code: CodeType) -> set[str]:
    return {name for part in _nested(code) for name in part.co_names}


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    return (step for step in dis.get_instructions(code) if step.opname not in ("EXTENDED_ARG", "PRECALL"))


class _Reader:
    """Mimics the stack in one pass. It holds indexes into `uses`, constants in a tuple, and `None` for the rest."""

    def __init__(self, code: CodeType, is_outermost: bool) -> None:
        self.uses: list[Use] = []
        self._stack: list[Any] = []
        self._enclosed = code.co_freevars
        self._unknown = set() if is_outermost else set(code.co_varnames)
        """Local variables that do not hold, or no longer hold, what the function was given."""
        after_jump: dict[int, list[Any]] = {}
        for step in _instructions(code):
            self._stack = after_jump.pop(step.offset, self._stack)
            self._take(step)
            if step.opcode in dis.hasjrel:
                after_jump[step.argval] = self._stack.copy()

    def _take(self, step: dis.Instruction) -> None:
        action, given, stack = step.opname, step.argval, self._stack
        if action in _GLOBAL_LOADS or action.startswith(_LOCAL_ACCESS):
            self._variables(step)
        elif action == "STORE_GLOBAL" or (action == "STORE_DEREF" and given in self._enclosed):
            self._pop()
            self.uses.append(Use((given,), action == "STORE_GLOBAL", "assigned"))
        elif action in ("LOAD_CONST", "LOAD_SMALL_INT"):
            stack.append((given,))
        elif action in ("LOAD_ATTR", "LOAD_METHOD"):
            stack += [self._extend(self._pop(), given), *[None] * dis.stack_effect(step.opcode, step.arg)]
        elif action == "STORE_ATTR":
            self._extend(self._pop(), given, how="assigned")
            self._pop()
        elif action in ("BINARY_SUBSCR", "STORE_SUBSCR", "DELETE_SUBSCR") or (action, step.argrepr) == (
            "BINARY_OP",
            "[]",
        ):
            key, owner, is_read = self._pop(), self._pop(), action.startswith("BINARY")
            key = key if type(key) is tuple else ANY_KEY
            if is_read:
                stack.append(None if type(key[0]) is slice else self._extend(owner, key))
            else:
                self._extend(owner, ANY_KEY if type(key[0]) is slice else key, how="assigned")
        elif action == "BUILD_SLICE":
            stack[-given:] = [(slice(None),)]
        elif action == "CALL":
            self._call([self._pop() for _ in range(given + 2)][::-1])
        elif action == "SWAP" and len(stack) >= given:
            stack[-1], stack[-given] = stack[-given], stack[-1]
        else:
            if stack and action.startswith(("POP_JUMP", "TO_BOOL", "UNARY_NOT", "CONTAINS_OP")):
                self._extend(stack[-1], how="tested")
            effect = dis.stack_effect(step.opcode, step.arg, jump=False)
            stack[max(len(stack) + effect, 0) :] = [None] * effect
            if stack and effect <= 0 and not action.startswith(_NO_RESULT):
                stack[-1] = None

    def _variables(self, step: dis.Instruction) -> None:
        is_global = step.opname in _GLOBAL_LOADS
        # From Python 3.13 one instruction may stand for two, as STORE_FAST_LOAD_FAST does.
        verbs = [word for word in step.opname.split("_") if word in ("LOAD", "STORE")]
        for verb, name in zip(verbs, step.argval if len(verbs) == 2 else [step.argval], strict=True):
            if verb == "STORE":
                self._pop()
                self._unknown.add(name)
            elif not is_global and name in self._unknown:
                self._stack.append(None)
            else:
                self._stack.append(len(self.uses))
                self.uses.append(Use((name,), is_global))
        if step.opname == "LOAD_GLOBAL" and dis.stack_effect(step.opcode, step.arg) == 2:
            self._stack.append(None)

    def _call(self, entries: list[Any]) -> None:
        function, first, result = entries[1] if entries[0] is None else entries[0], (entries[2:] or [None])[0], None
        path = self.uses[function].path if type(function) is int else ()
        if path == ("len",):
            self._extend(first, how="tested")
        elif path == ("type",):
            result = self._extend(first, "__class__")
        elif path[1:] and path[-1] == "get" and type(first) is tuple:
            self.uses.append(self.uses[function]._replace(path=(*path[:-1], first)))
        self._stack.append(result)

    def _extend(self, entry: Any, *steps: Any, how: Any = "read") -> int | None:
        if type(entry) is not int:
            return None
        use = self.uses[entry]
        self.uses[entry] = Use(use.path + steps, use.is_global, how)
        return entry

    def _pop(self) -> Any:
        return self._stack.pop() if self._stack else None
