"""The `similar` assertions, with embeddings from a model or from a script."""

from dataclasses import dataclass, replace
from typing import Any

from typed_evals.core.errors import EvaluatorError, SetupError
from typed_evals.core.evaluator import Evaluator
from typed_evals.core.result import Result, Skip
from typed_evals.core.scope import RunScope
from typed_evals.core.values import preview
from typed_evals.evaluators.retrieved import Context
from typed_evals.evaluators.similarity import EmbeddingSimilarity
from typed_evals.promptfoo.assertions.grader_models import provider_of
from typed_evals.promptfoo.assertions.kind import Assertion
from typed_evals.promptfoo.exchange import Provider
from typed_evals.promptfoo.project import split_script
from typed_evals.promptfoo.scripts import Script, load_script


@dataclass(frozen=True)
class Similar(Evaluator[Any, Any, Any]):
    """The provider's model is fetched late, since its address is settled only when the whole config has been read."""

    similarity: EmbeddingSimilarity
    provider: Provider
    script: Script | None
    negated: bool
    """Done here, as a similarity outside 0 to 1 must be mirrored too."""

    def prepare_run(self, scope: RunScope) -> None:
        if self.script:
            self.script.prepare()
            return
        self.provider.prepare_run(scope)
        if not hasattr(self.provider, "model"):
            raise SetupError(f"`similar` needs an embedding model or a script as its provider, not {self.provider.id}.")

    async def evaluate(self, ctx: Context) -> Result | Skip:
        result = await replace(self.similarity, model=getattr(self.provider, "model", self._embed)).evaluate(ctx)
        if not self.negated or isinstance(result, Skip):
            return result
        reason = "the output is too similar" if result.passed else result.reason
        return Result(not result.passed, 1 - (result.score or 0), reason=reason)

    def _embed(self, texts: list[str]) -> list[Any]:
        assert self.script is not None
        replies = [self.script.call_sync(text, _options(self.provider)) for text in texts]
        for reply in replies:
            if not isinstance(reply, dict) or reply.get("error") or "embedding" not in reply:
                raise EvaluatorError(f"{self.provider.id} gave no `embedding`: {preview(reply, 300)}")
        return [reply["embedding"] for reply in replies]


def _options(provider: Provider) -> dict[str, Any]:
    return {"id": provider.id, "config": provider.config}


def similar(assertion: Assertion, values: list[str], threshold: float) -> Similar:
    provider, script = provider_of(assertion, "embedding"), None
    reference = provider.id.removeprefix("python:").removeprefix("ruby:")
    if split_script(reference) and not reference.startswith(("exec:", "http")):
        script = load_script(
            assertion.project,
            reference,
            assertion.where,
            "call_embedding_api",
            python=provider.config.get("pythonExecutable"),
            method="callEmbeddingApi",
            construct=[_options(provider)],
        )
    metric: Any = assertion.type.partition(":")[2] or "cosine"
    return Similar(EmbeddingSimilarity(values, threshold=threshold, metric=metric), provider, script, assertion.negated)
