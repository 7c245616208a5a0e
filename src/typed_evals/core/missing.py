"""The marker for "no value", which is not `None`."""

from enum import Enum
from typing import Final, Literal


class Missing(Enum):
    """An enum, so that it survives pickling and `is MISSING` narrows the type."""

    MISSING = "MISSING"

    def __repr__(self) -> str:
        return "MISSING"

    __str__ = __repr__

    def __bool__(self) -> Literal[False]:
        return False


MISSING: Final = Missing.MISSING
