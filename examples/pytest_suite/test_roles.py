"""A dataset as pytest tests, one for each case. Run `pytest examples/pytest_suite`; it needs no key."""

import json
from pathlib import Path

import pytest
from pydantic import BaseModel

from typed_evals import Dataset, assert_output, strict_json
from typed_evals.evaluators import StrictJson


class Access(BaseModel):
    role: str
    can_edit: bool | None


class Extractor:
    """Stands in for the application under test."""

    def extract(self, context: str) -> str:
        can_edit = True if "and edit" in context else False if "only read" in context else None
        return json.dumps({"role": context.split()[1], "can_edit": can_edit})


roles = Dataset[str, Access].from_file(Path(__file__).with_name("roles.yaml"))


@pytest.fixture(scope="module")
def extractor() -> Extractor:
    return Extractor()


@pytest.mark.eval(roles, parse=strict_json(Access))
def test_roles(context: str, extractor: Extractor) -> str:
    return extractor.extract(context)


def test_silence_is_not_a_refusal(extractor: Extractor) -> None:
    answer = extractor.extract("An auditor joined in May.")
    assert_output(answer, StrictJson(), expected_output={"role": "auditor", "can_edit": None})
