"""Reads the `prompts` of a config: inline text, files, globs, functions and programs."""

import re
import sys
from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

from typed_evals.promptfoo import keys
from typed_evals.promptfoo.commands import Command, split_command
from typed_evals.promptfoo.location import Where
from typed_evals.promptfoo.project import FILE, Project, is_file_reference, split_script
from typed_evals.promptfoo.prompts.forms import form_of
from typed_evals.promptfoo.prompts.prompt import Prompt
from typed_evals.promptfoo.templating import TemplateError, to_js_json, to_js_text
from typed_evals.promptfoo.validation import check_keys, expect

_HOSTED = ("portkey://", "langfuse://", "helicone://")
_FILE_NAME = re.compile(r"[^\s{}]+\.(?:txt|md|j2|jsonl?|ya?ml|csv|py|[cm]?[jt]s|sh|rb)(?::[\w.]+)?", re.IGNORECASE)
_MISTAKEN_FOR_RAW = frozenset("content text template prompt messages system user value file path source".split())
_PROGRAMS = (".sh", ".bash", ".exe", ".bat", ".cmd", ".pl", ".rb")


def read_prompts(project: Project, value: Any, where: Where) -> list[Prompt]:
    if isinstance(value, dict) and not {"id", "raw"} & value.keys():
        entries = [({"raw": raw, "label": label}, where / raw) for raw, label in value.items()]
    elif isinstance(value, list):
        entries = [(entry, where / index) for index, entry in enumerate(value)]
    else:
        entries = [(value, where)]
    if not entries:
        raise where.error("`prompts` is empty.")
    return [prompt for entry, place in entries for prompt in _read_entry(project, entry, place)]


def _read_entry(project: Project, entry: Any, where: Where) -> list[Prompt]:
    data = entry if isinstance(entry, dict) else {"raw": entry}
    source = data.get("raw") or data.get("id")
    if isinstance(source, list):
        source = to_js_json(source)
    if not isinstance(source, str):
        raise where.error("A prompt is text, `file://` a path, a list of messages, or a mapping with `raw` or `id`.")
    if "raw" not in data and (misplaced := next((key for key in data if _holds_a_prompt(key, data[key])), None)):
        raise (where / misplaced).error(
            f"A prompt's text or file goes under `raw`, not `{misplaced}`. Without it, the `id` would be the prompt."
        )
    check_keys(project, data, where, keys.PROMPT)
    if source.startswith(_HOSTED):
        raise where.error(f"Prompts from {source.partition(':')[0]} are not supported. Keep the prompt in a file.")
    label = to_js_text(data.get("label") or data.get("display")) or None
    if source.startswith("exec:"):
        prompts = [_program(project, split_command(source.removeprefix("exec:")), source, label, where)]
    elif _names_files(project, source):
        names = project.matches(source, where)
        many = len(names) > 1
        prompts = [
            each
            for name in names
            for each in _read_file(project, name, f"{label}: {name}" if label and many else label, where)
        ]
    else:
        prompts = [
            _template(project, source, label or source, label or (data.get("id") if "raw" in data else None), where)
        ]
    if not prompts:
        raise where.error(f"There is no prompt in {source}.")
    config = project.templates.fill_env(expect(data.get("config"), dict, where / "config", "a mapping") or {})
    for prompt in prompts:
        prompt.id, prompt.config = data.get("id"), project.with_files(config, where / "config")
    return prompts


def _holds_a_prompt(key: str, value: Any) -> bool:
    if key in _MISTAKEN_FOR_RAW:
        return isinstance(value, str | list)
    return key not in keys.PROMPT.known and is_file_reference(value)


def _names_files(project: Project, source: str) -> bool:
    """Without `file://`, only what is plainly a path: a prompt may hold `/` or `*`, and end in a full stop."""
    if "\n" in source.strip():
        return False
    return (
        is_file_reference(source) or bool(_FILE_NAME.fullmatch(source)) or ("." in source and project.has_file(source))
    )


def _template(project: Project, source: str, label: str, name: str | None, where: Where, suffix: str = "") -> Prompt:
    def load_text(data: Any) -> Any:
        """A message's text is kept whole, and is a template like the rest."""
        if isinstance(data, dict):
            return {key: load_text(item) for key, item in data.items()}
        if isinstance(data, list):
            return list(map(load_text, data))
        if not is_file_reference(data) or "{{" in project.templates.fill_env(data):
            return data
        is_data = data.endswith((".json", ".yaml", ".yml"))
        return project.read_data(data, where) if is_data else project.read_text(data, where)

    try:
        return Prompt(source, label, name, where, form_of(source, project.templates, suffix, load_text))
    except TemplateError as error:
        raise where.error(str(error)) from None


def _read_file(project: Project, reference: str, label: str | None, where: Where) -> list[Prompt]:
    file, function = split_script(reference) or (reference, None)
    suffix, path = PurePath(file).suffix.lower(), project.path(file, where)
    shown = path.relative_to(project.folder).as_posix() if path.is_relative_to(project.folder) else file
    if suffix in _PROGRAMS and not function:
        return [_program(project, [*(["ruby"] if suffix == ".rb" else []), str(path)], shown, label, where)]
    if suffix == ".py" and not function:
        python = project.env.get("PROMPTFOO_PYTHON") or sys.executable
        return [_program(project, [python, str(path)], shown, label, where)]
    text = project.read_text(file, where)
    if split_script(reference):
        from typed_evals.promptfoo.scripts import load_script

        script = load_script(project, reference, where)
        name = label or (f"{shown}:{function}" if function else shown)
        return [Prompt(text, name, name, where, function=script.call_sync, program=script)]
    parts = list(_parts(project, file, suffix, text, where))
    prompts = []
    for number, (line, source, own_label) in enumerate(parts, 1):
        name = label or shown
        if own_label or (label and len(parts) == 1):
            full_label = name = own_label or name
        else:
            full_label = f"{label}: {shown}: {source}" if label else f"{shown}: {source}"
            name = f"{name} #{number}" if len(parts) > 1 else name
        prompts.append(_template(project, source, full_label, name, Where(path, line=line), suffix))
    return prompts


def _parts(
    project: Project, file: str, suffix: str, text: str, where: Where
) -> Iterator[tuple[int | None, str, str | None]]:
    """The line, the source and any label of each prompt in a file."""
    lines = re.split(r"\r?\n", text)
    if suffix == ".txt":
        separator = project.env.get("PROMPTFOO_PROMPT_SEPARATOR") or "---"
        breaks = [index for index, line in enumerate(lines) if line.strip() == separator]
        for before, end in zip([-1, *breaks], [*breaks, len(lines)], strict=True):
            if source := "\n".join(lines[before + 1 : end]).strip():
                yield before + 2, source, None
    elif suffix == ".csv" and "," in text:
        from typed_evals.files.rows import read_rows

        for line, row in read_rows(project.path(file, where), known=("prompt", "label")):
            if "prompt" in row:
                yield line, row["prompt"].strip(), row.get("label", "").strip()
    elif suffix in (".csv", ".jsonl"):
        has_header = lines[0].strip().lower() == "prompt"
        yield from (
            (number, line, None) for number, line in enumerate(lines, 1) if line.strip() and number > has_header
        )
    elif text.strip():
        yield None, text, None


def _program(project: Project, words: list[str], shown: str, label: str | None, where: Where) -> Prompt:
    """It is given its context as JSON, and prints the prompt."""
    command = Command(project, words, where, project.env)
    name = label or shown.removeprefix(FILE)
    return Prompt(
        shown, name, name, where, function=lambda context: command.run(to_js_json(context))[0], program=command
    )
