"""May this role edit? The context says yes, says no, or does not say. Needs no key.

Two functions stand in for a model. One reads with care; the other takes silence for "no".
"""

import json
import re

from pydantic import BaseModel

from typed_evals import Case, Control, Dataset, strict_json
from typed_evals.evaluators import NullVsFalse, StrictJson

SYSTEM_PROMPT = """\
Read the context, and say whether the role that it describes may edit documents.
Reply with exactly one JSON object and nothing else: {"role": string, "can_edit": boolean or null}.
Use true or false only when the context settles it. When the context does not say, use null."""


class Access(BaseModel):
    role: str
    can_edit: bool | None


dataset = Dataset[str, Access](
    name="access roles",
    cases=[
        Case(
            name="viewer",
            inputs="A viewer may only read documents.",
            expected_output=Access(role="viewer", can_edit=False),
            controls=[
                Control(output='{"role":"viewer","can_edit":false}', passes=True),
                Control(output='{"role":"viewer","can_edit":true}', passes=False, kind="meaning"),
                Control(output='{"role":"viewer","can_edit":0}', passes=False, kind="format"),
            ],
        ),
        Case(
            name="editor",
            inputs="An editor may read and edit documents.",
            expected_output=Access(role="editor", can_edit=True),
            controls=[Control(output="An editor may edit documents.", passes=False, kind="format")],
        ),
        Case(
            name="guest",
            inputs="A guest signs in with a link that lasts for one day.",
            expected_output=Access(role="guest", can_edit=None),
            controls=[
                Control(output='{"role":"guest","can_edit":false}', passes=False, kind="unknown"),
                Control(output='{"role":"guest","can_edit":null}', passes=True),
            ],
        ),
    ],
    evaluators=[StrictJson(), NullVsFalse()],
)


def role_in(context: str) -> str:
    return context.split()[1]


def grants_editing(context: str) -> bool:
    return re.search(r"\bmay (\w+ and )?edit\b", context) is not None


def careful(context: str) -> str:
    forbids_editing = re.search(r"\bmay (only read|not edit)\b", context) is not None
    can_edit = True if grants_editing(context) else False if forbids_editing else None
    return json.dumps({"role": role_in(context), "can_edit": can_edit})


def silence_means_no(context: str) -> str:
    return json.dumps({"role": role_in(context), "can_edit": grants_editing(context)})


if __name__ == "__main__":
    controls = dataset.check_controls()
    controls.print()
    controls.assert_ok()
    print()
    report = dataset.evaluate_sync(
        {"careful": careful, "silence means no": silence_means_no}, parse=strict_json(Access)
    )
    report.print()
    report.variant("careful").assert_passed()
