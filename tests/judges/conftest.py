import pytest

from typed_evals import Case, Dataset


class ScriptedJudge:
    """Gives its replies in order, and the last one from then on."""

    def __init__(self, *replies):
        self.replies, self.prompts = replies, []

    async def __call__(self, prompt):
        self.prompts.append(prompt)
        reply = self.replies[min(len(self.prompts), len(self.replies)) - 1]
        if isinstance(reply, Exception):
            raise reply
        return reply


@pytest.fixture(scope="session")
def scripted():
    return ScriptedJudge


@pytest.fixture(scope="session")
def grade():
    """The result of one case whose task returns `output`."""

    def run(evaluator, output="an answer", *, judge=None, task=None, inputs="a question", **case):
        dataset = Dataset(name="one", cases=[Case(name="case", inputs=inputs, **case)], evaluators=[evaluator])
        return dataset.evaluate_sync(task or (lambda _: output), judge=judge, progress=False).cases[0]

    return run
