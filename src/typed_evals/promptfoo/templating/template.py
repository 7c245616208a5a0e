"""Compiled templates."""

import re
from collections.abc import Callable, Container, Mapping
from pathlib import Path
from typing import Any

from typed_evals.promptfoo.templating.values import TemplateError, to_js_text

_NAME = re.compile(r"\{\{\s*(\w+)\s*\}\}")


class Template:
    def __init__(self, source: str) -> None:
        self.source = source
        self.names = frozenset(_NAME.findall(source))
        self.is_constant = not self.names

    def require(self, known: Container[str] | None) -> None:
        for name in self.names if known is not None else ():
            if name not in known:
                raise TemplateError(f"The variable {name!r} is not defined.")

    def render(self, variables: Mapping[str, Any], escape: Callable[[str], str] = str) -> str:
        self.require(variables)
        return _NAME.sub(lambda found: escape(to_js_text(variables[found[1]])), self.source)


class Templates:
    def __init__(self, env: Mapping[str, str], folder: Path) -> None:
        self.env = env

    def compile(self, source: str) -> Template:
        return Template(source)

    def render_data(self, data: Any, variables: Mapping[str, Any]) -> Any:
        if isinstance(data, dict):
            return {key: self.render_data(item, variables) for key, item in data.items()}
        if isinstance(data, list):
            return [self.render_data(item, variables) for item in data]
        return self.compile(data).render(variables) if isinstance(data, str) else data

    def fill_env(self, data: Any) -> Any:
        return data
