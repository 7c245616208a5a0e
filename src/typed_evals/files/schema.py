"""The JSON Schema of a dataset file, with which editors complete and check it."""

import json
from collections.abc import Sequence
from typing import Any, get_args

from typed_evals.core.adapters import adapter_for
from typed_evals.core.admission import Types
from typed_evals.core.evaluator import Not
from typed_evals.core.records import FailureKind
from typed_evals.files.registry import Registry, annotation_of, holds_evaluators, is_required, parameters_of

Schema = dict[str, Any]

_LONGEST_LINE = 2000
_NULL = {"type": "null"}
_TEXT = {"type": ["string", "null"]}
_EVALUATOR = {"$ref": "#/$defs/typed_evals.Evaluator"}


def json_schema(
    types: Types, custom_evaluator_types: Sequence[Any] = (), custom_report_evaluator_types: Sequence[Any] = ()
) -> Schema:
    kinds = Registry(custom_evaluator_types).all()
    report_kinds = Registry(custom_report_evaluator_types, for_reports=True).all()
    annotations: dict[Any, Any] = {index: declared.annotation for index, declared in enumerate(types)}
    evaluators = _list(_EVALUATOR)
    nested: dict[Any, Schema] = {}
    for kind in [*kinds.values(), *report_kinds.values()]:
        for name in parameters_of(kind):
            if holds_evaluators(kind, name):
                nested[kind, name] = _EVALUATOR if name == "evaluator" else evaluators
            else:
                annotations[kind, name] = annotation_of(kind, name)
    schemas, definitions = _schemas_of(annotations)
    schemas |= nested
    control = {
        "name": _TEXT,
        "output": {},
        "passes": {"type": "boolean"},
        "kind": {"enum": list(get_args(FailureKind))},
    }
    case = {
        "name": {"type": ["string", "number", "null"]},
        "inputs": schemas[0],
        "expected_output": {"anyOf": [schemas[1], _NULL]},
        "metadata": {"anyOf": [schemas[2], _NULL]},
        "critical": {"type": "boolean"},
        "evaluators": evaluators,
        "controls": _list(_object(control, ["output", "passes"])),
    }
    dataset = {
        "$schema": _TEXT,
        "name": _TEXT,
        "evaluators": evaluators,
        "report_evaluators": _list(_evaluator(report_kinds, schemas, {})),
        "cases": _list(_object(case, ["inputs"])),
    }
    using = _object({"name": _TEXT, "weight": {"type": "number", "minimum": 0}, "threshold": {"type": "number"}})
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **_object(dataset, ["cases"]),
        "$defs": {**definitions, "typed_evals.Evaluator": _evaluator(kinds, schemas, {"using": using})},
    }


def schema_text(node: Any, indent: str = "") -> str:
    """Indented, but with each short part on one line: it is committed beside the dataset, and is mostly evaluators."""
    line = json.dumps(node, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    if len(line) <= _LONGEST_LINE or not isinstance(node, dict | list):
        return line
    inner = indent + " "
    if isinstance(node, dict):
        parts = [f"{schema_text(key)}: {schema_text(item, inner)}" for key, item in node.items()]
    else:
        parts = [schema_text(item, inner) for item in node]
    return f"{line[0]}\n{inner}" + f",\n{inner}".join(parts) + f"\n{indent}{line[-1]}"


def _schemas_of(annotations: dict[Any, Any]) -> tuple[dict[Any, Schema], Schema]:
    """A schema for each annotation, and the definitions that they share."""
    from pydantic import TypeAdapter

    from typed_evals.files.type_schemas import LenientSchema

    inputs: Any = [(key, "validation", adapter_for(annotation)) for key, annotation in annotations.items()]
    schemas, shared = TypeAdapter.json_schemas(
        inputs, schema_generator=LenientSchema, union_format="primitive_type_array"
    )
    return {key: schema for (key, _), schema in schemas.items()}, dict(sorted(shared.get("$defs", {}).items()))


def _evaluator(kinds: dict[str, Any], schemas: dict[Any, Schema], beside: Schema) -> Schema:
    bare = [name for name, kind in kinds.items() if not any(map(is_required, parameters_of(kind).values()))]
    named = {name: _EVALUATOR if kind is Not else _arguments(kind, schemas) for name, kind in kinds.items()}
    one_name = {"minProperties": 1, "anyOf": [{"maxProperties": 1}, {"maxProperties": 2, "required": ["using"]}]}
    return {"anyOf": [{"enum": bare}, _object(named | beside) | one_name]}


def _arguments(kind: Any, schemas: dict[Any, Schema]) -> Schema:
    parameters = parameters_of(kind)
    required = [name for name, field in parameters.items() if is_required(field)]
    forms = [_object({name: schemas[kind, name] for name in parameters}, required)]
    if parameters and required in ([], list(parameters)[:1]):
        forms.append({"allOf": [schemas[kind, next(iter(parameters))]], "not": {"type": "object"}})
    summary = (kind.__doc__ or "").strip().partition("\n")[0]
    return {"description": summary, "anyOf": forms if required else [*forms, _NULL]}


def _object(properties: Schema, required: Sequence[str] = ()) -> Schema:
    demands = {"required": list(required)} if required else {}
    return {"type": "object", "properties": properties, **demands, "additionalProperties": False}


def _list(items: Schema) -> Schema:
    return {"type": "array", "items": items}
