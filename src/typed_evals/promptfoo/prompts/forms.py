"""The forms that a prompt's source can take. In a chat, no variable can break out of its message."""

from __future__ import annotations

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from msgspec import Struct

from typed_evals.core.errors import DatasetError
from typed_evals.promptfoo.templating import Template, TemplateError, Templates, to_js_json
from typed_evals.promptfoo.templating.template import map_text

_TAG = r"\{\{.*?\}\}|\{%.*?%\}|\{#.*?#\}"
_JSON_STRING = r'"(?:\\.|[^"\\])*"'
_TEMPLATED_STRING = rf'"(?:{_TAG}|\\.|[^"\\])*+"'
_COMMENT = r"//[^\n]*|/\*.*?\*/"
_NOT_JSON = re.compile(rf"({_JSON_STRING})|{_COMMENT}|,(?=(?:\s|{_COMMENT})*+[\]}}])", re.DOTALL)
_TEMPLATED_JSON = re.compile(rf"(?P<tag>{_TAG})|(?P<string>{_TEMPLATED_STRING})|{_COMMENT}", re.DOTALL)
_PRINTED = re.compile(r"\{\{(-?)(.*?)(-?)\}\}", re.DOTALL)
_ESCAPES_ITSELF = re.compile(r"\|\s*(?:dump\b|replace\(\s*['\"]\\?[\"\\])")
_JSON_CHAT = re.compile(rf'(?:\s|{_TAG}|{_COMMENT})*+\[(?:\s|{_TAG}|{_COMMENT})*+\{{\s*"(?:role|content)"', re.DOTALL)
_SLOT = re.compile("\ue000(\\d+)\ue001")


class Rendered(Struct, gc=False):
    text: str
    messages: list[dict[str, Any]] | None = None
    settings: dict[str, Any] | None = None
    """What a prompt function adds to the prompt's `config`."""


class Form(ABC):
    templates: Sequence[Template] = ()

    @abstractmethod
    def render(self, variables: Mapping[str, Any]) -> Rendered: ...


class Text(Form):
    def __init__(self, template: Template) -> None:
        self.templates = (template,)

    def render(self, variables: Mapping[str, Any]) -> Rendered:
        return Rendered(self.templates[0].render(variables))


class Data(Form):
    """Parsed JSON or YAML. Each string in it is rendered separately."""

    def __init__(self, data: Any, templates: Templates) -> None:
        self._data = data
        self._by_source: dict[str, Template] = {}
        map_text(data, lambda text: self._by_source.setdefault(text, templates.compile(text)))
        self.templates = tuple(self._by_source.values())

    def render(self, variables: Mapping[str, Any]) -> Rendered:
        return rendered_data(map_text(self._data, lambda text: self._by_source[text].render(variables)))


class TemplatedJson(Form):
    """JSON only once it is rendered, as with a loop over earlier turns. Values printed inside quotes are escaped."""

    def __init__(self, source: str, templates: Templates) -> None:
        self._is_chat = bool(_JSON_CHAT.match(source))
        self.templates = (templates.compile(_TEMPLATED_JSON.sub(_with_escapes, source)),)

    def render(self, variables: Mapping[str, Any]) -> Rendered:
        text = self.templates[0].render(variables)
        try:
            return Rendered(text, _as_messages(json.loads(text)))
        except ValueError as error:
            if not self._is_chat:
                return Rendered(text)
            with suppress(ValueError):
                return rendered_data(_parse_loosely(text))
            advice = "Put each {{ value }} inside double quotes, or write {{ value | dump }}."
            raise TemplateError(f"This chat prompt is not JSON once it is rendered: {error}. {advice}") from None


class TemplatedYaml(Form):
    """YAML only once it is rendered. Values are put in after it is parsed, unless the template formats them itself."""

    def __init__(self, source: str, templates: Templates) -> None:
        self.templates = (templates.compile(source),)
        self._formats_values = bool(re.search(r"\|\s*(?:dump|indent)\b", source))

    def render(self, variables: Mapping[str, Any]) -> Rendered:
        from typed_evals.files.yaml_reader import parse_yaml

        values: list[str] = []

        def hold(value: str) -> str:
            values.append(value)
            return f"\ue000{len(values) - 1}\ue001"

        escape: Callable[[str], str] = str if self._formats_values else hold
        data = parse_yaml(self.templates[0].render(variables, escape), "The rendered prompt")
        return rendered_data(
            map_text(data, lambda text: _SLOT.sub(lambda slot: values[int(slot[1])], text)) if values else data
        )


def _with_escapes(found: re.Match[str]) -> str:
    def escaped(tag: re.Match[str]) -> str:
        before, value, after = tag.groups()
        return (
            tag[0]
            if _ESCAPES_ITSELF.search(value)
            else f"{{{{{before} (({value}) | string | dump).slice(1, -1) {after}}}}}"
        )

    return _PRINTED.sub(escaped, found["string"]) if found["string"] else found["tag"] or ""


def _parse_loosely(text: str) -> Any:
    """JSON with comments, trailing commas, and line breaks inside its strings."""
    return json.loads(_NOT_JSON.sub(lambda found: found[1] or "", text), strict=False)


def _as_messages(data: Any) -> list[dict[str, Any]] | None:
    is_chat = isinstance(data, list) and data and all(isinstance(item, dict) and "role" in item for item in data)
    return data if is_chat else None


def rendered_data(data: Any) -> Rendered:
    return Rendered(to_js_json(data, 2), _as_messages(data))


def form_of(
    source: str, templates: Templates, suffix: str = "", load_files: Callable[[Any], Any] = lambda data: data
) -> Form:
    """`suffix` is that of the file that the source came from. `load_files` is given whatever is parsed."""
    start = source.lstrip()
    is_json = suffix in (".json", ".jsonl") or _JSON_CHAT.match(source)
    is_yaml = not is_json and (suffix in (".yaml", ".yml") or start.startswith("- role:"))
    if not is_yaml and (is_json or start.startswith(("[", "{"))):
        try:
            data = _parse_loosely(source) if is_json else json.loads(source)
        except (ValueError, RecursionError):
            return TemplatedJson(source, templates) if is_json else Text(templates.compile(source))
        return Data(load_files(data), templates)
    if is_yaml:
        from typed_evals.files.yaml_reader import parse_yaml

        try:
            data = parse_yaml(source, "The prompt")
        except DatasetError:
            return TemplatedYaml(source, templates)
        if isinstance(data, dict | list):
            return Data(load_files(data), templates)
    return Text(templates.compile(source))


def with_affixes(rendered: Rendered, prefix: str, suffix: str) -> Rendered:
    """In a chat they go around the last message, since text around the JSON would make it no chat at all."""
    if rendered.messages is None:
        return Rendered(prefix + rendered.text + suffix, None, rendered.settings)
    *earlier, last = rendered.messages
    content = last.get("content") or ""
    if isinstance(content, list):
        before, after = ([{"type": "text", "text": text}] if text else [] for text in (prefix, suffix))
        content = [*before, *content, *after]
    else:
        content = f"{prefix}{content}{suffix}"
    messages = [*earlier, {**last, "content": content}]
    return Rendered(to_js_json(messages, 2), messages, rendered.settings)
