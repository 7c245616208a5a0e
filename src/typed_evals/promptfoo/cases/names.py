"""Names for cases and columns."""

import zlib
from collections import Counter
from typing import Any

from typed_evals.core.secrets import known_secrets, scrub
from typed_evals.core.values import encodable
from typed_evals.promptfoo.cases.variables import is_choice
from typed_evals.promptfoo.spec import TestSpec
from typed_evals.promptfoo.templating import to_js_text

_LONGEST = 72


class Names:
    def __init__(self) -> None:
        self._secrets = known_secrets()
        self._taken: set[str] = set()
        self._repeats: Counter[str] = Counter()

    def of(self, spec: TestSpec) -> str:
        """Its description, else its variables but for the lists, whose items name the cases that it expands to."""
        if spec.description:
            return " ".join(spec.description.split())
        return self.of_variables({name: value for name, value in spec.variables.items() if not is_choice(value)})

    def of_variables(self, variables: dict[str, Any]) -> str:
        """Short, on one line, and different for different values."""
        text = ", ".join([f"{name}={to_js_text(value)}" for name, value in variables.items()])
        if len(text) > _LONGEST:
            text = f"{scrub(text, self._secrets)[: _LONGEST - 10]}… {zlib.crc32(text.encode(errors='replace')):08x}"
        return text if text.isprintable() else " ".join(encodable(text).split())

    def unique(self, wanted: str) -> str:
        """The second of a name gets the ending ` #2`."""
        name = wanted
        while name in self._taken:
            self._repeats[wanted] += 1
            name = f"{wanted} #{self._repeats[wanted] + 1}"
        self._taken.add(name)
        return name
