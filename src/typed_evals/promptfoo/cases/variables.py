"""From variables as they were written to their values: lists expanded, files loaded, references filled in."""

import base64
import itertools
import math
from collections.abc import Iterator
from typing import Any

from typed_evals.core.values import preview
from typed_evals.files.source import reading
from typed_evals.promptfoo.location import Where
from typed_evals.promptfoo.project import FILE, Project, is_file_reference, split_script
from typed_evals.promptfoo.spec import TestSpec
from typed_evals.promptfoo.templating import to_js_json

MAX_COMBINATIONS = 1_000_000
MAX_REFERRED = 50_000_000
"""Characters that references to other variables may add to one value."""
_IMAGES = {"jpg": "jpeg", "svg": "svg+xml", "ico": "x-icon", "tif": "tiff"} | {
    name: name for name in ("jpeg", "png", "gif", "webp", "bmp", "tiff", "avif", "heic")
}
_SOUND_AND_VIDEO = frozenset("wav mp3 ogg aac m4a flac wma aiff opus mp4 webm mov avi wmv mkv m4v".split())


def is_plain(variables: dict[str, Any]) -> bool:
    """Whether there is nothing to expand, load or fill in, as with most tests."""
    for value in variables.values():
        if type(value) is str:
            if "{{" in value or value.startswith(FILE) or value.endswith("\n"):
                return False
        elif isinstance(value, list | dict):
            return False
    return True


def transformed(project: Project, spec: TestSpec) -> dict[str, Any]:
    """The variables with what `transformVars` returns laid over them."""
    import uuid

    from typed_evals.promptfoo.scripts import load_transform

    where = spec.where / "options" / "transformVars"
    script = load_transform(project, spec.options["transformVars"], where, ("vars", "context"))
    if not project.runs_code:
        return spec.variables
    script.prepare()
    try:
        made = script.call_sync(spec.variables, {"prompt": {}, "uuid": str(uuid.uuid4())})
    except Exception as error:
        raise where.error(f"`transformVars` failed: {type(error).__name__}: {error}") from error
    if not isinstance(made, dict):
        raise where.error(f"`transformVars` must give an object of variables, not {preview(made)}.")
    return spec.variables | made


def is_choice(value: Any) -> bool:
    return type(value) is list and bool(value) and isinstance(value[0], str)


def combinations(project: Project, variables: dict[str, Any], where: Where) -> Iterator[dict[str, Any]]:
    """For each case that the test stands for, the values of the variables that vary. The last changes fastest."""
    choices = {}
    for name, value in variables.items():
        if is_choice(value):
            choices[name] = value
        elif is_file_reference(value) and (found := _matches(project, value, where / name)) != [value]:
            choices[name] = found
    if math.prod(map(len, choices.values())) > MAX_COMBINATIONS:
        advice = "If the lists are meant as values, set `options.disableVarExpansion`."
        raise where.error(f"These lists expand past the limit of {MAX_COMBINATIONS:,} cases for one test. {advice}")
    return (dict(zip(choices, values, strict=True)) for values in itertools.product(*choices.values()))


def _matches(project: Project, reference: str, where: Where) -> list[str]:
    return project.shared(("matches", reference), lambda: [FILE + name for name in project.matches(reference, where)])


def is_script(value: Any) -> bool:
    """Whether a variable gets its value from a function, each time that its test is run."""
    return is_file_reference(value) and bool((script := split_script(value)) and not script[0].lower().endswith(".rb"))


def loaded(project: Project, variables: dict[str, Any], where: Where, late: frozenset[str]) -> dict[str, Any]:
    """References to the `late` names are left for when they have their values."""
    values = {name: _load(project, value, where / name) for name, value in variables.items()}
    waiting = {name for name, value in values.items() if isinstance(value, str) and "{{" in value}
    ready = {name: value for name, value in values.items() if name not in waiting and name not in late}

    def fill(name: str) -> None:
        waiting.remove(name)
        text = values[name]
        others = project.templates.referred_to(text)
        for other in others:
            if other in waiting:
                fill(other)
            elif other == "env" and text is variables[name] and "env" not in values:
                project.warn(
                    where / name, "`{{ env.NAME }}` stays as text in a variable. Write it in the prompt instead."
                )
        if sum(len(ready[other]) for other in others if isinstance(ready.get(other), str)) > MAX_REFERRED:
            raise (where / name).error(
                f"The references in {name!r} expand past the limit of {MAX_REFERRED:,} characters."
            )
        values[name] = project.templates.fill_references(text, ready)
        if name not in late:
            ready[name] = values[name]

    for name in values:
        if name in waiting:
            fill(name)
    return values


def _load(project: Project, value: Any, where: Where) -> Any:
    if isinstance(value, dict | list):
        return project.with_files(value, where, if_present=True)
    if not isinstance(value, str) or is_script(value):
        return value
    if value.startswith(FILE):
        return project.shared(("variable", value), lambda: _read_file(project, value, where))
    return value.removesuffix("\n")


def _read_file(project: Project, reference: str, where: Where) -> str:
    path = project.path(reference, where)
    suffix = path.suffix.lower().removeprefix(".")
    if suffix in ("yaml", "yml"):
        return to_js_json(project.read_data(reference, where))
    if suffix == "pdf":
        raise where.error(f"A PDF cannot be a variable. Save the text of {path.name} to a file, and name that.")
    if suffix not in _IMAGES and suffix not in _SOUND_AND_VIDEO:
        return project.read_text(reference, where).strip()
    with reading(path):
        encoded = base64.b64encode(path.read_bytes()).decode()
    return f"data:image/{_IMAGES[suffix]};base64,{encoded}" if suffix in _IMAGES else encoded
