"""What earlier tests hand to later ones: stored outputs, and the turns of a conversation."""

from collections import defaultdict
from typing import Any

from typed_evals.promptfoo.cases.expansion import Test
from typed_evals.promptfoo.prompts.forms import Rendered
from typed_evals.promptfoo.templating import to_js_text

CONVERSATION = "_conversation"
_LOST = object()


class Memory:
    """Each column and repeat has its own, so that one model is never shown what another said. Tests run in order."""

    def __init__(self) -> None:
        self._stored: dict[tuple[int, str], dict[str, Any]] = defaultdict(dict)
        self._turns: dict[tuple[int, str, str], list[dict[str, Any]]] = defaultdict(list)

    def clear(self) -> None:
        self._stored.clear()
        self._turns.clear()

    def stored(self, column: str, repeat: int) -> dict[str, Any]:
        """Where the test that stores a name was not run in this column, it has the value from one where it was."""
        values = {
            name: outputs.get(column, [*outputs.values()][-1])
            for (at, name), outputs in self._stored.items()
            if at == repeat
        }
        return {name: value for name, value in values.items() if value is not _LOST}

    def forget(self, name: str, column: str, repeat: int) -> None:
        """Before the call, so that if it fails, later tests get an error and not an older value."""
        self.store(name, column, repeat, _LOST)

    def store(self, name: str, column: str, repeat: int, output: Any) -> None:
        self._stored[repeat, name][column] = output

    def turns(self, test: Test, column: str, repeat: int) -> list[dict[str, Any]]:
        return self._turns[repeat, column, to_js_text(test.spec.metadata.get("conversationId"))]

    def add_turn(self, test: Test, column: str, repeat: int, prompt: Rendered, output: Any, metadata: Any) -> None:
        said = prompt.messages[-1].get("content") if prompt.messages else prompt.text
        turn = {"prompt": prompt.messages or prompt.text, "input": said, "output": output, "metadata": metadata}
        self.turns(test, column, repeat).append(turn)
