"""Finds and reads the config files, and lays the flags over them."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from typed_evals.core.errors import SetupError
from typed_evals.files.source import StrPath
from typed_evals.promptfoo import keys
from typed_evals.promptfoo.environment import exported, read_env, read_env_files
from typed_evals.promptfoo.location import Where, shown_path
from typed_evals.promptfoo.project import DATA_SUFFIXES, FILE, Project, is_file_reference, split_script
from typed_evals.promptfoo.references import read_document
from typed_evals.promptfoo.settings import Settings, read_settings, settings_from_env
from typed_evals.promptfoo.spec import Located
from typed_evals.promptfoo.templating import to_js_text
from typed_evals.promptfoo.validation import check_keys, expect

_DEFAULT_NAMES = [
    f"promptfooconfig.{suffix}" for suffix in ("yaml", "yml", "json", "cjs", "cts", "js", "mjs", "mts", "ts")
]


@dataclass
class Config:
    project: Project
    settings: Settings
    sections: dict[str, list[Located]]
    """Each top-level key with its value in each file, as written."""
    where: Where

    def section(self, key: str) -> list[Located]:
        return self.sections.get(key, [])

    @property
    def name(self) -> str:
        """What its runs are stored under. A description that is given for one run does not change it."""
        written = [to_js_text(text) for text, _ in self.section("description")]
        files = [f"{self.project.folder.name}/{path.name}" for path in self.project.config_files]
        return ", ".join(written or files) or self.project.folder.name

    def as_written(self) -> dict[str, Any]:
        """For the results file and hooks. Lists from several files are joined."""
        data: dict[str, Any] = {}
        for key, parts in self.sections.items():
            values = [value for value, _ in parts]
            are_lists = len(values) > 1 and all(isinstance(value, list) for value in values)
            data[key] = [item for value in values for item in value] if are_lists else values[-1]
        return data


def find_configs(paths: Sequence[StrPath], folder: Path) -> list[Path]:
    """Each path is a file, a glob, or a folder that holds a config under its usual name."""
    if not paths:
        return [folder / name for name in _DEFAULT_NAMES if (folder / name).is_file()][:1]
    found = []
    for path in map(Path, paths):
        if path.is_dir():
            matches = find_configs((), path.absolute())
        else:
            names = [path] if path.is_file() else reversed(Project(folder).glob(str(path)))
            matches = [Path(os.path.normpath(folder / name)) for name in names]
        if not matches:
            raise SetupError(f"There is no config at {path}.")
        found += matches
    return found


def read_config(paths: Sequence[StrPath], flags: Settings, *, runs_code: bool) -> Config:
    files = find_configs(paths, Path.cwd())
    if not files and not (flags.providers or flags.model_outputs):
        raise SetupError("There is no promptfooconfig.yaml here. Name a config with -c, or run `typed-evals init`.")
    if len({file.parent for file in files}) > 1:
        shown = ", ".join(map(shown_path, files))
        raise SetupError(f"Configs that are run together must share a folder, where their paths start: {shown}.")
    env = {**os.environ, **read_env_files(flags.env_path)}
    project = Project(files[0].parent if files else Path.cwd(), env, runs_code, config_files=files)
    config = Config(project, flags, {}, Where(files[0] if files else "The command line"))
    for file in files:
        _add_file(config, file)
    for base, where in config.section("basePath"):
        project.folder = project.templates.folder = files[0].parent / expect(base, str, where, "a folder")
    _read_env(config)
    _read_settings(config)
    _apply_flags(config)
    project.raise_mistakes()
    return config


def _add_file(config: Config, file: Path) -> None:
    project, where = config.project, Where(file)
    if file.suffix.lower() in DATA_SUFFIXES:
        data, _ = read_document(project, str(file), where)
    elif not split_script(file.name):
        raise where.error("A config must be YAML, JSON or JavaScript.")
    elif project.runs_code:
        from typed_evals.promptfoo.scripts import load_script

        with exported(project.env):
            data = load_script(project, str(file), where).call_sync()
    else:
        raise where.error("This config is a program, and cannot be checked without running it. Use `eval --dry-run`.")
    if not isinstance(data, dict):
        raise where.error("A config must be a mapping, with `prompts`, `providers` and `tests`.")
    if "cases" in data and "providers" not in data:
        raise where.error("This is a dataset, not a promptfoo config. Run it with `eval FILE --task module:function`.")
    check_keys(project, data, where, keys.CONFIG)
    if data.get("redteam"):
        if not (data.get("tests") or data.get("scenarios")):
            raise (where / "redteam").error("Red teaming (`redteam`) is not supported.")
        project.warn(where / "redteam", "Red teaming is not supported: only `tests` and `scenarios` are run.")
    for key, value in data.items():
        if value is not None or key == "tests":
            config.sections.setdefault("providers" if key == "targets" else key, []).append((value, where / key))


def _read_env(config: Config) -> None:
    project = config.project
    for options, where in config.section("commandLineOptions") if not config.settings.env_path else ():
        names = read_settings(project, expect(options, dict, where, "a mapping"), where).env_path
        if names:
            project.env.update(read_env_files(names, project.folder))
    for variables, where in config.section("env"):
        project.env.update(read_env(project, variables, where))


def _read_settings(config: Config) -> None:
    project = config.project
    settings = settings_from_env(project.env)
    for key in (*keys.ALSO_AT_THE_TOP, "outputPath", "tags"):
        for value, where in config.section(key):
            if key == "cache" and isinstance(value, dict):
                project.warn(where, "Of a `cache` mapping, only `enabled` is read.")
                value = value.get("enabled")
            if key != "tags" or isinstance(value, dict):
                settings = read_settings(project, {key: value}, Where(where.source)).over(settings)
    for key, allowed in (("evaluateOptions", keys.EVALUATE_OPTIONS), ("commandLineOptions", keys.COMMAND_LINE_OPTIONS)):
        for options, where in config.section(key):
            check_keys(project, expect(options, dict, where, "a mapping"), where, allowed)
            settings = read_settings(project, options, where).over(settings)
    flags = config.settings if project.folder == Path.cwd() else _from_here(config.settings)
    config.settings = flags.over(settings)
    project.safe_mode = bool(config.settings.safe_mode)
    if config.settings.timeout_ms:
        project.timeout = config.settings.timeout_ms / 1000


def _from_here(flags: Settings) -> Settings:
    """Paths on the command line start at the working folder, and those in a config at its own."""

    def anchored(text: str) -> str:
        name = text.removeprefix(FILE)
        file = (split_script(name) or (name,))[0]
        is_path = is_file_reference(text) or ("\n" not in text and Project(Path.cwd()).glob(file))
        return f"{FILE}{Path.cwd() / name}" if is_path else text

    changes = {name: list(map(anchored, getattr(flags, name))) for name in ("prompts", "providers", "extension")}
    for name in ("tests", "assertions", "model_outputs", "grader"):
        if isinstance(text := getattr(flags, name), str):
            changes[name] = anchored(text)  # type: ignore[assignment]
    return replace(flags, **changes)


def _apply_flags(config: Config) -> None:
    settings, sections = config.settings, config.sections
    for key in ("prompts", "tests"):
        if value := getattr(settings, key):
            sections[key] = [(value, Where(f"--{key}"))]
    if settings.extension:
        sections.setdefault("extensions", []).append((settings.extension, Where("--extension")))
    if settings.model_outputs or settings.assertions:
        _grade_given_outputs(config)


def _grade_given_outputs(config: Config) -> None:
    project, settings, where = config.project, config.settings, Where("--model-outputs")
    if not (settings.model_outputs and settings.assertions):
        raise SetupError("--assertions and --model-outputs go together.")
    assertions, _ = read_document(project, settings.assertions, Where("--assertions"))
    tests: list[dict[str, Any]] = []
    for item in expect(project.read_data(settings.model_outputs, where), list, where, "a JSON list") or ():
        given = item if isinstance(item, dict) and "output" in item else {"output": item}
        # An output is data: as a variable, one that starts with `file://` would be loaded.
        test = {"providerOutput": given["output"], "assert": assertions, "description": f"output {len(tests) + 1}"}
        tests.append(test | ({"vars": {"tags": ", ".join(map(str, given["tags"]))}} if given.get("tags") else {}))
    for key in ("prompts", "scenarios"):
        config.sections.pop(key, None)
    config.sections.update(providers=[("echo", where)], tests=[(tests, where)])
