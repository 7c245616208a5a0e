"""A small RAG app, with its retrieval and its answers tested together.

    python examples/rag_app.py openai:chat:gpt-4.1-mini --judge openai:chat:gpt-4.1

For a local server, set OPENAI_BASE_URL.
"""

import argparse
import re
import sys

from typed_evals import Case, Dataset, Model
from typed_evals.evaluators import (
    MRR,
    AnswerRelevance,
    ContextRecall,
    Faithfulness,
    Passage,
    RecallAtK,
    record_context,
)

HANDBOOK = [
    Passage("A guest can read a shared document, but cannot edit it.", id="guests"),
    Passage("An editor can edit a document and invite a guest.", id="editors"),
    Passage("Only the owner can delete a workspace.", id="owners"),
    Passage("An invitation expires after seven days.", id="invitations"),
]

dataset = Dataset[str, str, dict[str, list[str]]](
    name="handbook",
    cases=[
        Case(
            name="guest edits",
            inputs="Can a guest edit a shared document?",
            expected_output="A guest cannot edit a shared document.",
            metadata={"relevant": ["guests"]},
        ),
        Case(
            name="deleting",
            inputs="Who can delete a workspace?",
            expected_output="Only the owner can delete a workspace.",
            metadata={"relevant": ["owners"]},
        ),
        Case(
            name="expiry",
            inputs="After how many days does an invitation expire?",
            expected_output="An invitation expires after seven days.",
            metadata={"relevant": ["invitations"]},
        ),
    ],
    evaluators=[RecallAtK(2, threshold=1), MRR(), ContextRecall(), Faithfulness(), AnswerRelevance()],
)


def words(text: str) -> set[str]:
    return set(re.findall(r"\w{4,}", text.lower()))


def retrieve(question: str) -> list[Passage]:
    return sorted(HANDBOOK, key=lambda passage: -len(words(passage.text) & words(question)))[:2]


def main() -> int:
    parser = argparse.ArgumentParser(description="Test a small RAG app.")
    parser.add_argument("model", help="the id of the model that answers")
    parser.add_argument("--judge", help="the id of the judge; by default TYPED_EVALS_JUDGE")
    arguments = parser.parse_args()
    model = Model(arguments.model, max_tokens=100)

    async def answer(question: str) -> str:
        passages = retrieve(question)
        record_context(passages)
        notes = "\n".join(passage.text for passage in passages)
        return (await model.complete(f"Answer in one sentence, from these notes alone.\n{notes}\n\n{question}")).text

    report = dataset.evaluate_sync(answer, judge=arguments.judge)
    report.print()
    return report.exit_code


if __name__ == "__main__":
    sys.exit(main())
