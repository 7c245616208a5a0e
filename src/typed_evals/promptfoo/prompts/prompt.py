"""One prompt: a template, or a function that makes one."""

import json
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from typed_evals.core.values import preview
from typed_evals.promptfoo.location import Where
from typed_evals.promptfoo.prompts.forms import Form, Rendered, form_of, rendered_data
from typed_evals.promptfoo.templating import TemplateError, Templates, to_js_json
from typed_evals.promptfoo.templating.template import map_text

_LOOKS_LIKE_A_TAG = re.compile(r"\{[{%#]")


@dataclass(eq=False)
class Prompt:
    raw: str
    label: str
    """As promptfoo gives it, which is what `prompts:` filters go by."""
    name: str | None
    """Short, and the same when its text is edited. `None` for a prompt that is only known by its place."""
    where: Where
    form: Form | None = None
    function: Callable[[dict[str, Any]], Any] | None = None
    program: Any = None
    """The script or command behind `function`."""
    id: str | None = None
    config: dict[str, Any] = field(default_factory=dict)

    def __fingerprint__(self) -> Any:
        return self.program, self.form.templates if self.form else None, self.raw, self.config

    def reads(self, name: str) -> bool:
        return any(name in each.names for each in self.form.templates) if self.form else name in self.raw

    def render(self, variables: dict[str, Any], provider: dict[str, Any], templates: Templates) -> Rendered:
        if self.form is not None:
            return self.form.render(variables)
        assert self.function is not None
        made, settings = self.function({"vars": variables, "provider": provider, "config": self.config}), None
        if isinstance(made, dict) and "prompt" in made:
            made, settings = made["prompt"], made.get("config")
        if not isinstance(made, str | list | dict):
            raise TemplateError(f"The prompt {self.name} must give text or messages, not {preview(made)}.")
        rendered = _render_made(made, variables, templates)
        rendered.settings = settings
        return rendered


def _render_made(made: Any, variables: Mapping[str, Any], templates: Templates) -> Rendered:
    """A function's result is a template too, unless it may have copied something like a tag out of a variable."""
    tags: list[Any] = []
    map_text(dict(variables), lambda text: tags.extend(_LOOKS_LIKE_A_TAG.findall(text)))
    if not tags:
        return form_of(made if isinstance(made, str) else to_js_json(made), templates).render(variables)
    if isinstance(made, str) and made.lstrip().startswith(("[", "{")):
        with suppress(ValueError):
            made = json.loads(made)
    quoted = to_js_json(variables)
    safe = {name: value for name, value in variables.items() if not re.search(rf"\{{\{{\s*{re.escape(name)}\b", quoted)}
    made = map_text(made, lambda text: templates.fill_references(text, safe))
    return Rendered(made) if isinstance(made, str) else rendered_data(made)
