"""Tells the user's code from a library's."""

import functools
import inspect
import sys
from pathlib import Path

_OWN_PACKAGE = str(Path(__file__).parents[2])
_STANDARD_LIBRARY = str(Path(inspect.__file__).parent)


@functools.lru_cache(maxsize=4096)
def is_users_file(path: str | None) -> bool:
    installed = ("site-packages", "dist-packages")
    return path is not None and not (
        path.startswith((_OWN_PACKAGE, _STANDARD_LIBRARY, "<frozen")) or any(part in path for part in installed)
    )


def is_users_class(kind: type) -> bool:
    module = sys.modules.get(kind.__module__)
    return module is None or kind.__module__ == "__main__" or is_users_file(getattr(module, "__file__", None))
