"""The assertions about an output's format."""

from typed_evals import evaluators
from typed_evals.evaluators.json_schemas import refuse_unknown_words
from typed_evals.files.yaml_reader import parse_yaml
from typed_evals.promptfoo.assertions.kind import AnyEvaluator, Assertion, Kind
from typed_evals.promptfoo.assertions.views import Viewing


def _json(assertion: Assertion) -> AnyEvaluator:
    schema = assertion.value
    if isinstance(schema, str):
        schema = parse_yaml(schema, "the schema") if schema.strip() else None
    if schema is not None and not isinstance(schema, dict):
        raise assertion.needs("a JSON Schema, or nothing,")
    if schema and not assertion.project.is_on("PROMPTFOO_DISABLE_AJV_STRICT_MODE"):
        refuse_unknown_words(schema, allow_extensions=False)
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
