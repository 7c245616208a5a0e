"""Prompts with `{{name}}` places, filled once from a case's inputs. A value is never read as a template."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

from typed_evals.core.errors import SetupError, did_you_mean
from typed_evals.core.missing import MISSING
from typed_evals.core.values import preview, shallow, to_text
from typed_evals.models.messages import Image, Prompt, to_messages

PromptTemplate: TypeAlias = Prompt | Callable[[Any], Prompt]
"""Text or messages with `{{name}}` places, or a function from a case's inputs to the prompt."""

_PLACE = re.compile(r"\{\{\s*(\w+(?:\.\w+)*)\s*\}\}")
_LOGIC = re.compile(r"\{%-?\s*(?:if|for|set)\b|\{\{\s*\w[\w.]*\s*[|\[(]")
_WHOLE_INPUTS = ("inputs", "input")


def _texts(node: Any) -> Iterator[str]:
    if isinstance(node, str):
        yield node
    elif isinstance(node, Mapping | list | tuple):
        for item in node.values() if isinstance(node, Mapping) else node:
            yield from _texts(item)


class Template:
    def __init__(self, source: Prompt) -> None:
        self._source = source if isinstance(source, str) else to_messages(source)
        self._names = {path.partition(".")[0] for text in _texts(self._source) for path in _PLACE.findall(text)}
        if logic := next(filter(None, map(_LOGIC.search, _texts(self._source))), None):
            raise SetupError(f"A prompt takes no logic, as in {logic[0]!r}. For that, pass a function of the inputs.")
        if not self._names:
            raise SetupError(
                f"The prompt {preview(source)} has no place for a case's inputs. Write {{{{inputs}}}} for all of them,"
                " or {{name}} for one field, with two braces."
            )

    def __call__(self, inputs: Any) -> Prompt:
        if isinstance(self._source, str):
            prompt: Prompt = self._content(self._source, inputs)
            return prompt
        return [{**message, "content": self._content(message.get("content"), inputs)} for message in self._source]

    def _content(self, content: Any, inputs: Any) -> Any:
        """Text, or a list of parts if there is an image."""
        if isinstance(content, list):
            return [filled for part in content for filled in self._parts(part, inputs)]
        if not isinstance(content, str):
            return content
        pieces = _PLACE.split(content)
        pieces[1::2] = [self._value(path, inputs) for path in pieces[1::2]]
        if not any(isinstance(piece, Image) for piece in pieces):
            return "".join(map(to_text, pieces))
        return [piece if isinstance(piece, Image) else to_text(piece) for piece in pieces if piece != ""]

    def _parts(self, part: Any, inputs: Any) -> Sequence[Any]:
        if isinstance(part, Mapping) and part.keys() == {"type", "text"}:
            filled = self._content(part["text"], inputs)
            return [filled] if isinstance(filled, str) else filled
        return [self._data(part, inputs)]

    def _data(self, node: Any, inputs: Any) -> Any:
        if isinstance(node, Mapping):
            return {key: self._data(item, inputs) for key, item in node.items()}
        return _PLACE.sub(lambda place: to_text(self._value(place[1], inputs)), node) if isinstance(node, str) else node

    def _value(self, path: str, inputs: Any) -> Any:
        steps = path.split(".")
        if _field(inputs, steps[0]) is MISSING:
            # Inputs that are one plain value go by whatever single name the prompt uses.
            is_only_value = self._names == {path} and isinstance(inputs, str | int | float | Image)
            steps = steps[1:] if is_only_value or steps[0] in _WHOLE_INPUTS else steps
        value = inputs
        for step in steps:
            if (found := _field(value, step)) is MISSING:
                fields = list(map(str, opened)) if isinstance(opened := shallow(value), dict) else []
                hint = did_you_mean(step, fields) or (f" They have: {', '.join(fields[:20])}." if fields else "")
                raise SetupError(f"The prompt has {{{{{path}}}}}, but the case's inputs have no {step!r}.{hint}")
            value = found
        return value


def _field(value: Any, name: str) -> Any:
    if isinstance(value, Mapping):
        return value.get(name, MISSING)
    if isinstance(value, list | tuple) and name.isdecimal():
        return value[int(name)] if int(name) < len(value) else MISSING
    found = MISSING if name.startswith("_") else getattr(value, name, MISSING)
    return MISSING if callable(found) else found
