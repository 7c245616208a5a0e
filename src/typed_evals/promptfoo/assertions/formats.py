"""The assertions about an output's format."""

import re
from typing import Any

from typed_evals import evaluators
from typed_evals.core.errors import SetupError, did_you_mean
from typed_evals.files.yaml_reader import parse_yaml
from typed_evals.promptfoo.assertions.kind import AnyEvaluator, Assertion, Kind
from typed_evals.promptfoo.assertions.views import Viewing

_HOLD_SCHEMAS = (
    "items prefixItems additionalItems contains additionalProperties propertyNames unevaluatedItems "
    "unevaluatedProperties allOf anyOf oneOf not if then else contentSchema"
).split()
_HOLD_NAMED_SCHEMAS = "properties patternProperties definitions $defs dependentSchemas dependencies".split()
_KEYWORDS = frozenset({*_HOLD_SCHEMAS, *_HOLD_NAMED_SCHEMAS}).union(
    "type enum const format pattern required dependentRequired nullable minimum maximum exclusiveMinimum "
    "exclusiveMaximum multipleOf minLength maxLength minItems maxItems uniqueItems minContains maxContains "
    "minProperties maxProperties title description default examples example deprecated readOnly writeOnly id "
    "discriminator contentEncoding contentMediaType propertyOrdering property_ordering".split()
)


def _refuse_unknown_keywords(schema: Any) -> None:
    """A validator skips them, so a misspelt keyword, or a sample given for a schema, would pass anything."""
    if isinstance(schema, list):
        for item in schema:
            _refuse_unknown_keywords(item)
    for key, item in schema.items() if isinstance(schema, dict) else ():
        if key in _HOLD_SCHEMAS:
            _refuse_unknown_keywords(item)
        elif key in _HOLD_NAMED_SCHEMAS and isinstance(item, dict):
            _refuse_unknown_keywords(list(item.values()))
        elif key not in _KEYWORDS and not re.match(r"\$|x-", str(key)):
            advice = did_you_mean(str(key), _KEYWORDS) or " Fields go under `properties`."
            raise SetupError(f"JSON Schema has no keyword {key!r}.{advice}")


def _json(assertion: Assertion) -> AnyEvaluator:
    schema = assertion.value
    if isinstance(schema, str):
        schema = parse_yaml(schema, "the schema") if schema.strip() else None
    if schema is not None and not isinstance(schema, dict):
        raise assertion.needs("a JSON Schema, or nothing,")
    if not assertion.project.is_on("PROMPTFOO_DISABLE_AJV_STRICT_MODE"):
        _refuse_unknown_keywords(schema)
    if assertion.type == "contains-json":
        return Viewing(evaluators.ContainsJson(schema))
    return Viewing(evaluators.IsJson() if schema is None else evaluators.JsonSchema(schema))


def _xml(assertion: Assertion) -> AnyEvaluator:
    required = assertion.value or []
    if isinstance(required, dict):
        required = assertion.settings("requiredElements").get("requiredElements", [])
    if isinstance(required, str):
        required = [path.strip() for path in required.split(",") if path.strip()]
    return Viewing((evaluators.IsXml if assertion.type == "is-xml" else evaluators.ContainsXml)(required))


def _sql(assertion: Assertion) -> AnyEvaluator:
    settings = assertion.settings("databaseType", "allowedTables", "allowedColumns") if assertion.value else {}
    return Viewing(
        (evaluators.IsSql if assertion.type == "is-sql" else evaluators.ContainsSql)(
            settings.get("databaseType", "MySQL"),
            allowed_tables=settings.get("allowedTables") or None,
            allowed_columns=settings.get("allowedColumns") or None,
        )
    )


KINDS = {
    **dict.fromkeys(("is-json", "contains-json"), Kind(_json)),
    **dict.fromkeys(("is-xml", "contains-xml"), Kind(_xml)),
    **dict.fromkeys(("is-sql", "contains-sql"), Kind(_sql)),
    "is-html": Kind(lambda _: Viewing(evaluators.IsHtml())),
    "contains-html": Kind(lambda _: Viewing(evaluators.ContainsHtml())),
}
