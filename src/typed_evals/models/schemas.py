"""JSON Schemas in the narrow dialects that providers enforce."""

import functools
import re
from collections.abc import Callable, Mapping
from typing import Any

from typed_evals.core.adapters import adapter_for, type_name
from typed_evals.core.errors import SetupError

Schema = dict[str, Any]

_HOLD_NAMED = ("properties", "$defs", "definitions")
_HOLD_SCHEMAS = ("items", "prefixItems", "anyOf", "oneOf", "allOf", "additionalProperties")
_BOUNDS = (
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
    *("minLength", "maxLength", "minItems", "maxItems", "uniqueItems"),
)


def to_schema(given: Any) -> Schema:
    return dict(given) if isinstance(given, Mapping) else _schema_of_type(given)


@functools.lru_cache(maxsize=256)
def _schema_of_type(annotation: Any) -> Schema:
    try:
        return adapter_for(annotation).json_schema()
    except Exception as error:
        raise SetupError(f"{type_name(annotation)} has no JSON Schema: {error}") from error


def name_of(schema: Schema) -> str:
    return re.sub(r"[^\w-]", "_", str(schema.get("title") or "response"), flags=re.ASCII)[:64]


def _rewritten(node: Any, rewrite: Callable[[Schema], None]) -> Any:
    """A copy in which `rewrite` has changed every subschema."""
    if isinstance(node, list):
        return [_rewritten(item, rewrite) for item in node]
    if not isinstance(node, Mapping):
        return node
    copy = dict(node)
    for key, value in node.items():
        if key in _HOLD_NAMED:
            copy[key] = {name: _rewritten(part, rewrite) for name, part in value.items()}
        elif key in _HOLD_SCHEMAS:
            copy[key] = _rewritten(value, rewrite)
    rewrite(copy)
    return copy


def _close(node: Schema) -> None:
    if "properties" in node:
        node.setdefault("additionalProperties", False)
    if "oneOf" in node and "anyOf" not in node:
        node["anyOf"] = node.pop("oneOf")
        node.pop("discriminator", None)


def for_openai(schema: Schema) -> dict[str, Any]:
    """`name`, `schema` and `strict`. A schema with free keys or values cannot be strict, and goes as it is."""
    open_nodes = []

    def tighten(node: Schema) -> None:
        _close(node)
        node.pop("default", None)
        if "properties" in node:
            node["required"] = list(node["properties"])
        is_open = node.get("type") == "object" and node.get("additionalProperties") is not False
        if is_open or node.keys() <= {"title", "description"}:
            open_nodes.append(node)

    tight = _rewritten(schema, tighten)
    return {"name": name_of(schema), "schema": schema if open_nodes else tight, "strict": not open_nodes}


def for_anthropic(schema: Schema) -> Schema:
    """Anthropic refuses bounds, so they become words in the description."""

    def loosen(node: Schema) -> None:
        _close(node)
        if bounds := ", ".join(f"{key}: {node.pop(key)}" for key in _BOUNDS if key in node):
            node["description"] = f"{node.get('description', '')} ({bounds})".lstrip()

    loose: Schema = _rewritten(schema, loosen)
    return loose


def for_gemini(schema: Schema) -> Schema:
    def spell_out(node: Schema) -> None:
        if "const" in node:
            node["enum"] = [node.pop("const")]

    spelt: Schema = _rewritten(schema, spell_out)
    return spelt
