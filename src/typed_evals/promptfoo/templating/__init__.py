"""Nunjucks templates, rendered once: a value is never run as a template, and an undefined name is an error."""

from typed_evals.promptfoo.templating.template import Template, Templates
from typed_evals.promptfoo.templating.values import TemplateError, to_js_json, to_js_text

__all__ = ["Template", "TemplateError", "Templates", "to_js_json", "to_js_text"]
