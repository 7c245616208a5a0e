"""What a script is told beside the output."""

from typing import Any

from typed_evals.promptfoo.assertions.kind import Context
from typed_evals.promptfoo.exchange import prompt_of, variables_of
from typed_evals.promptfoo.project import Project


def script_context(project: Project, ctx: Context, config: Any = None) -> dict[str, Any]:
    """promptfoo's `context`. `config` is the assertion's own."""
    variables, response = variables_of(ctx), ctx.attributes.get("response", {})
    test, provider = project.tests.get(ctx.name), project.providers.get(ctx.variant)
    context = {
        "prompt": prompt_of(ctx),
        "vars": variables,
        "test": {**(test.as_data() if test else {}), "vars": variables},
        "providerResponse": {**response, "output": ctx.output},
    }
    if provider is not None:
        context["provider"] = {"id": provider.id, "label": project.labels.get(ctx.variant), "config": provider.config}
    for key, value in (
        ("config", config),
        ("logProbs", response.get("logProbs")),
        ("metadata", response.get("metadata")),
    ):
        if value is not None:
            context[key] = value
    if ctx.spans:
        context["trace"] = {"traceId": ctx.spans[0]["trace_id"], "spans": list(map(_span, ctx.spans))}
    return context


def _span(span: dict[str, Any]) -> dict[str, Any]:
    return {
        "spanId": span["span_id"],
        "parentSpanId": span["parent_span_id"],
        "name": span["name"],
        "startTime": span["start_time"] / 1e6,
        "endTime": span["end_time"] / 1e6,
        "attributes": span.get("attributes", {}),
        "statusCode": {"ok": 1, "error": 2}.get(span.get("status", ""), 0),
        "statusMessage": span.get("status_message"),
    }
