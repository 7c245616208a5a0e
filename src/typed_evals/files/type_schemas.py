"""JSON Schemas of users' types. What has no schema may be anything."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue


class LenientSchema(GenerateJsonSchema):
    ignored_warning_kinds = {"skipped-choice", "non-serializable-default", "skipped-discriminator"}  # noqa: RUF012

    def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> JsonSchemaValue:
        return {}


class ReadingSchema(LenientSchema):
    def decimal_schema(self, schema: Any) -> JsonSchemaValue:
        """As text, since a float would lose digits."""
        return {"type": "string", "format": "decimal"}
