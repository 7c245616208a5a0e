"""Jinja, set up to render as Nunjucks does."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import jinja2
from jinja2 import nodes
from jinja2.environment import TemplateModule
from jinja2.runtime import Context, LoopContext
from jinja2.utils import Namespace
from msgspec import Struct

from typed_evals.core.errors import TypedEvalsError, did_you_mean
from typed_evals.core.isolate import isolate
from typed_evals.promptfoo.templating import operators
from typed_evals.promptfoo.templating.filters import FILTERS, GLOBALS, TESTS
from typed_evals.promptfoo.templating.operators import Undefined, Unknown, member, truthy
from typed_evals.promptfoo.templating.syntax import AsJavaScript, names_in, to_jinja_source
from typed_evals.promptfoo.templating.template import Template
from typed_evals.promptfoo.templating.values import TemplateError, not_defined

_ESCAPE = "_escape_printed"


class _Tested(Struct):
    value: Any

    def __bool__(self) -> bool:
        return truthy(self.value)


def _from_env(env: Any, name: str) -> Any:
    value = member(env, name)
    return Undefined(name=f"env.{name}") if isinstance(value, Undefined) else value


_INTERNAL_FILTERS: dict[str, Callable[..., Any]] = {
    **{f"_{sign}": function for sign, function in operators.OPERATORS.items()},
    "_defined": operators.defined,
    "_from_env": _from_env,
    "_looped": operators.looped,
    "_namespace": Namespace,
    "_number": operators.number,
    "_regex": operators.Regex,
    "_tested": _Tested,
    "_truthy": truthy,
    "_untested": lambda value: value.value if type(value) is _Tested else value,
}


@jinja2.pass_context
def _printed(context: Context, value: Any) -> Any:
    return context.get(_ESCAPE, str)(operators.text(value))


class _Loader(jinja2.FileSystemLoader):
    """For `include`, `import` and `extends`."""

    def load(self, environment: Any, name: str, globals: Any = None) -> jinja2.Template:
        source = self.get_source(environment, name)[0]
        return environment.from_tree(environment.read(source))  # type: ignore[no-any-return]


class Nunjucks(jinja2.Environment):
    def __init__(self, env: Mapping[str, str], folder: Path) -> None:
        loader = _Loader(folder, encoding="utf-8-sig")
        super().__init__(
            keep_trailing_newline=True, undefined=Undefined, finalize=_printed, optimized=False, loader=loader
        )
        self.filters = {**FILTERS, **_INTERNAL_FILTERS}
        self.tests = dict(TESTS)
        self.globals = {**GLOBALS, "env": env}

    def getitem(self, obj: Any, argument: Any) -> Any:
        if isinstance(obj, LoopContext | Namespace | TemplateModule) and not argument.startswith("_"):
            return getattr(obj, argument, Undefined(name=argument))
        return member(obj, argument)

    def getattr(self, obj: Any, attribute: str) -> Any:
        return self.getitem(obj, attribute)

    def read(self, source: str) -> nodes.Template:
        try:
            return self.parse(to_jinja_source(source, tags_span_lines=True))
        except jinja2.TemplateSyntaxError as error:
            try:
                return self.parse(to_jinja_source(source, tags_span_lines=False))
            except jinja2.TemplateSyntaxError:
                raise error from None

    def from_tree(self, tree: nodes.Template) -> jinja2.Template:
        for used in tree.find_all(nodes.Filter):
            if used.name not in self.filters:
                raise TemplateError(f"There is no filter {used.name!r}.{did_you_mean(used.name, FILTERS)}")
        return self.from_string(AsJavaScript(tree).visit(tree).set_environment(self))

    def template(self, source: str) -> Template:
        try:
            return _FullTemplate(source, self)
        except jinja2.TemplateSyntaxError as error:
            line = source.split("\n")[min(error.lineno - 1, source.count("\n"))].strip()[:80]
            raise TemplateError(
                f"Line {error.lineno} of the template ({line!r}) cannot be read: {error.message} "
                "Braces that are meant as text go between {% raw %} and {% endraw %}."
            ) from None
        except (RecursionError, SyntaxError):
            raise TemplateError("The template is nested too deeply.") from None


class _FullTemplate(Template):
    def __init__(self, source: str, engine: Nunjucks) -> None:
        tree = engine.read(source)
        self.source = source
        self.names, self.required = names_in(tree)
        self._changes_lists = "push" in source
        self._compiled = engine.from_tree(tree)

    def render(self, variables: Mapping[str, Any], escape: Callable[[str], str] = str) -> str:
        try:
            return self._compiled.render(isolate(variables) if self._changes_lists else variables, **{_ESCAPE: escape})
        except Unknown as unknown:
            raise not_defined(str(unknown), variables) from None
        except TypedEvalsError:
            raise
        except jinja2.TemplateNotFound as error:
            raise TemplateError(f"There is no template {error.name}. Paths start at the config's folder.") from None
        except Exception as error:
            raise TemplateError(f"The template cannot be rendered: {type(error).__name__}: {error}") from error
