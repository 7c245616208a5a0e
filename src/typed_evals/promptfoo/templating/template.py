"""Compiled templates. Most only name variables, and those are filled in without loading a template engine."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Container, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from typed_evals.promptfoo.templating.values import TemplateError, not_defined, to_js_text

if TYPE_CHECKING:
    from typed_evals.promptfoo.templating.nunjucks import Nunjucks

_OPENER = re.compile(r"\{[{%#]")
_NAME = re.compile(r"\{\{\s*(?!(?:true|false|none|null)\b)((?:env\.)?[^\W\d]\w*)\s*\}\}")
_REFERENCE = re.compile(r"\{\{\s*([^\W\d]\w*)\s*(?:[.\[|][^{}]*)?\}\}")
_ENV_REFERENCE = re.compile(r"\{\{\s*env\s*[.\[][^{}]*\}\}")
_MOST_REMEMBERED = 4096


class Template(ABC):
    source: str
    names: frozenset[str]
    """Every variable that it may read."""
    required: frozenset[str]
    """The variables without which it cannot be rendered, whatever the others hold."""

    @abstractmethod
    def render(self, variables: Mapping[str, Any], escape: Callable[[str], str] = str) -> str:
        """`escape` is applied to each value that is printed."""

    def require(self, known: Container[str] | None) -> None:
        """Raise `TemplateError` if it needs a name that is not among these. `None` stands for any name."""
        for name in self.required if known is not None else ():
            if name not in known:  # type: ignore[operator]
                raise not_defined(name, known if isinstance(known, Iterable) else ())

    def __fingerprint__(self) -> str:
        return self.source


class PlainTemplate(Template):
    """Text with `{{ name }}` and `{{ env.NAME }}` in it."""

    def __init__(self, source: str, parts: list[str], env: Mapping[str, str]) -> None:
        self.source, self._env = source, env
        self._head, self._rest = parts[0], list(zip(parts[1::2], parts[2::2], strict=True))
        self.required = frozenset(name for name in parts[1::2] if "." not in name)
        self.names = frozenset(name.partition(".")[0] for name in parts[1::2])

    def render(self, variables: Mapping[str, Any], escape: Callable[[str], str] = str) -> str:
        pieces = [self._head]
        for name, after in self._rest:
            value = variables[name] if name in variables else self._from_env(name, variables)
            pieces += (escape(value if type(value) is str else to_js_text(value)), after)
        return "".join(pieces)

    def _from_env(self, name: str, variables: Mapping[str, Any]) -> Any:
        env = variables.get("env", self._env)
        if name.startswith("env.") and isinstance(env, Mapping) and name[4:] in env:
            return env[name[4:]]
        raise not_defined(name, variables)


class Templates:
    """The templates of one config, with its environment and its own filters."""

    def __init__(self, env: Mapping[str, str], folder: Path) -> None:
        self.env, self.folder = env, folder
        self.filters: dict[str, Callable[..., Any]] = {}
        """To be filled before any template that uses one is compiled."""
        self._compiled: dict[str, Template] = {}
        self._engine: Nunjucks | None = None

    def __fingerprint__(self) -> Any:
        return self.filters

    def compile(self, source: str) -> Template:
        template = self._compiled.get(source)
        if template is None:
            template = self._compile(source)
            if len(self._compiled) >= _MOST_REMEMBERED:
                self._compiled.clear()
            self._compiled[source] = template
        return template

    def _compile(self, source: str) -> Template:
        if "{" not in source or self.env.get("PROMPTFOO_DISABLE_TEMPLATING") in ("1", "true"):
            return PlainTemplate(source, [source], self.env)
        parts = _NAME.split(source)
        if not any(_OPENER.search(text) for text in parts[::2]):
            return PlainTemplate(source, parts, self.env)
        if self._engine is None:
            from typed_evals.promptfoo.templating.nunjucks import Nunjucks

            self._engine = Nunjucks(self.env, self.folder)
        self._engine.filters.update(self.filters)
        return self._engine.template(source)

    def render_data(self, data: Any, variables: Mapping[str, Any]) -> Any:
        """A copy with every string rendered separately."""
        return map_text(data, lambda text: self.compile(text).render(variables) if "{" in text else text)

    def fill_env(self, data: Any) -> Any:
        """A copy with each `{{ env.NAME }}` that is set filled in. All else stays as written."""
        return map_text(data, lambda text: _ENV_REFERENCE.sub(self._env_value, text) if "{{" in text else text)

    def _env_value(self, found: re.Match[str]) -> str:
        with suppress(TemplateError):
            return self.compile(found[0]).render({})
        return found[0]

    def unset_env(self, data: Any) -> list[str]:
        """The references that `fill_env` has had to leave."""
        found: list[str] = []
        map_text(data, lambda text: found.extend(_ENV_REFERENCE.findall(text)))
        return found

    def referred_to(self, text: str) -> list[str]:
        """The names that `fill_references` would look for."""
        return _REFERENCE.findall(text)

    def fill_references(self, text: str, variables: Mapping[str, Any]) -> str:
        """Fill in what refers to one of these variables, with its attributes and filters. The rest is data."""

        def fill(found: re.Match[str]) -> str:
            if found[1] in variables:
                with suppress(TemplateError):
                    template = self.compile(found[0])
                    if all(name in variables for name in template.names):
                        return template.render(variables)
            return found[0]

        return _REFERENCE.sub(fill, text)


def map_text(data: Any, change: Callable[[str], Any]) -> Any:
    """A copy of JSON data with each string, but for the keys, changed."""
    if isinstance(data, str):
        return change(data)
    if isinstance(data, dict):
        return {key: map_text(item, change) for key, item in data.items()}
    return [map_text(item, change) for item in data] if isinstance(data, list) else data
