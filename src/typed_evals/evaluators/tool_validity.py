"""Whether tool calls fit the tools' definitions, and how many of them were the right ones."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from typed_evals.core.errors import SetupError, did_you_mean
from typed_evals.core.evaluator import require_number
from typed_evals.core.records import Mismatch
from typed_evals.core.result import Result, result_of
from typed_evals.core.values import preview
from typed_evals.evaluators.agents.arguments import arguments_of
from typed_evals.evaluators.agents.patterns import listed
from typed_evals.evaluators.agents.trajectory import ToolCheck
from typed_evals.evaluators.json_schemas import schema_mismatches, schema_text
from typed_evals.evaluators.outputs import Context
from typed_evals.evaluators.results import scored, wrong_format
from typed_evals.evaluators.settings import texts

_SCHEMA_KEYS = ("parameters", "input_schema", "inputSchema", "parametersJsonSchema")
_NO_ARGUMENTS = {"type": "object", "additionalProperties": False}


def _functions(tools: Sequence[Any]) -> Iterator[Mapping[str, Any]]:
    for tool in tools:
        if not isinstance(tool, Mapping):
            raise SetupError(f"A tool's definition must be a mapping, not {preview(tool)}.")
        declared = tool.get("functionDeclarations") or tool.get("function_declarations")
        yield from (each for each in declared or [tool.get("function", tool)] if "name" in each)


def _with_lower_case_types(schema: Any) -> Any:
    """Gemini spells them `OBJECT` and `STRING`."""
    if isinstance(schema, Mapping):
        return {
            key: item.lower() if key == "type" and isinstance(item, str) else _with_lower_case_types(item)
            for key, item in schema.items()
        }
    return list(map(_with_lower_case_types, schema)) if isinstance(schema, list) else schema


@dataclass(frozen=True)
class ValidToolCalls(ToolCheck):
    """There is at least one call, and each names one of `tools` with arguments that fit its schema."""

    tools: Sequence[Mapping[str, Any]]
    """Definitions as OpenAI, Anthropic or Gemini take them."""

    def __post_init__(self) -> None:
        super().__post_init__()
        schemas = self.__dict__["_schemas"] = {}
        for function in _functions(self.tools):
            schema = next((function[key] for key in _SCHEMA_KEYS if key in function), _NO_ARGUMENTS)
            is_gemini = isinstance(schema, Mapping) and schema.get("type") == "OBJECT"
            schemas[function["name"]] = schema_text(_with_lower_case_types(schema) if is_gemini else schema)
        if not schemas:
            raise SetupError("`tools` defines no function with a `name`.")

    def evaluate(self, ctx: Context) -> Result | bool:
        schemas, mismatches = self.__dict__["_schemas"], []
        if not (calls := self.calls(ctx, include_failed=True)):
            return wrong_format("no tool was called")
        for call in calls:
            if call.name not in schemas:
                message = f"there is no such tool.{did_you_mean(call.name, schemas)}".removesuffix(".")
                mismatches.append(Mismatch(f"/{call.name}", "format", message))
            else:
                mismatches += schema_mismatches(schemas[call.name], arguments_of(call), f"/{call.name}")
        return result_of(mismatches)


@dataclass(frozen=True)
class ToolCallF1(ToolCheck):
    """F1 between the set of tools that were called and the `expected` names."""

    expected: Sequence[str]
    _: KW_ONLY
    threshold: float | None = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "expected", texts("expected", self.expected))
        require_number("threshold", self.threshold)

    def evaluate(self, ctx: Context) -> Result:
        called, expected = {call.name for call in self.calls(ctx, include_failed=True)}, set(self.expected)
        score = 2 * len(called & expected) / (len(called) + len(expected))
        return scored(score, self.threshold, f"expected {listed(sorted(expected))}; called {listed(sorted(called))}")
