"""What the flags of `eval` say, and what a config's `evaluateOptions` and `commandLineOptions` say in their place."""

import os
from collections.abc import Mapping
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from typed_evals.core.values import preview
from typed_evals.promptfoo.location import Where
from typed_evals.promptfoo.project import Project

Count = Annotated[int, Meta(ge=1)]
Milliseconds = Annotated[float, Meta(ge=0, le=1e10)]


class Settings(Struct, rename="camel", kw_only=True, omit_defaults=True):
    """Each is named after its flag. `None` and empty are "not given"."""

    prompts: list[str] = []
    providers: list[str] = []
    tests: str | None = None
    assertions: str | None = None
    model_outputs: str | None = None
    var: dict[str, Any] = {}
    prompt_prefix: str | None = None
    prompt_suffix: str | None = None
    grader: str | dict[str, Any] | None = None
    env_path: list[str] = []
    extension: list[str] = []
    tags: dict[str, Any] = {}
    description: str | None = None

    max_concurrency: Count | None = None
    repeat: Count | None = None
    delay: Milliseconds | None = None
    timeout_ms: Milliseconds | None = None
    max_eval_time_ms: Milliseconds | None = None
    cache: bool | None = None
    safe_mode: bool | None = None

    filter_first_n: Count | None = None
    filter_pattern: str | None = None
    filter_range: str | None = None
    filter_prompts: str | None = None
    filter_providers: str | None = None
    filter_sample: Count | None = None
    filter_sample_seed: int | None = None
    filter_failing: str | None = None
    filter_failing_only: str | None = None
    filter_errors_only: str | None = None
    filter_metadata: list[str] = []

    output: list[str] = []
    table: bool | None = None
    table_cell_max_length: Count | None = None
    progress_bar: bool | None = None
    write: bool | None = None

    @classmethod
    def checked(cls, given: Mapping[str, Any]) -> "Settings":
        """From the names of the fields."""
        settings, spellings = cls(), dict(zip(cls.__struct_fields__, cls.__struct_encode_fields__, strict=True))
        for field, value in given.items():
            if value is not None:
                _assign(
                    settings,
                    spellings[field],
                    os.fspath(value) if isinstance(value, os.PathLike) else value,
                    "It",
                    Where(f"--{field.replace('_', '-')}"),
                )
        return settings

    @property
    def looks_back(self) -> bool:
        """Whether a filter goes by the results of an earlier run."""
        return bool(self.filter_failing or self.filter_failing_only or self.filter_errors_only)

    def over(self, defaults: "Settings") -> "Settings":
        given = {name: value for name, value in msgspec.structs.asdict(self).items() if value not in (None, [], {})}
        merged = {"var": defaults.var | self.var, "tags": defaults.tags | self.tags}
        return msgspec.structs.replace(defaults, **given | merged)


_FIELDS = dict(zip(Settings.__struct_encode_fields__, Settings.__struct_fields__, strict=True))
_OTHER_NAMES = {
    "vars": "tests",
    "filterTargets": "filterProviders",
    "showProgressBar": "progressBar",
    "outputPath": "output",
}
_FROM_ENV = {
    "PROMPTFOO_CACHE_ENABLED": "cache",
    "PROMPTFOO_DELAY_MS": "delay",
    "PROMPTFOO_EVAL_TIMEOUT_MS": "timeoutMs",
    "PROMPTFOO_MAX_EVAL_TIME_MS": "maxEvalTimeMs",
}


def read_settings(project: Project, data: Mapping[str, Any], where: Where) -> Settings:
    """From promptfoo's spelling. Keys that are no settings are passed over."""
    settings = Settings()
    for key, value in project.templates.fill_env(data).items():
        name = "var" if key == "vars" and isinstance(value, dict) else _OTHER_NAMES.get(key, key)
        if name in _FIELDS and value is not None:
            _assign(settings, name, value, f"`{key}`", where / key)
        elif key == "generateSuggestions" and value:
            raise (where / key).error("`generateSuggestions` is not supported. Remove it.")
    return settings


def settings_from_env(env: Mapping[str, str]) -> Settings:
    settings = Settings()
    for variable, name in _FROM_ENV.items():
        if env.get(variable):
            _assign(settings, name, env[variable], "It", Where(variable))
    return settings


def _assign(settings: Settings, name: str, value: Any, subject: str, where: Where) -> None:
    field = _FIELDS[name]
    if isinstance(getattr(settings, field), list) and not isinstance(value, list):
        value = [value]
    try:
        setattr(settings, field, getattr(msgspec.convert({name: value}, Settings, strict=False), field))
    except msgspec.ValidationError as error:
        wanted = str(error).partition(" - at ")[0].replace(" | null", "")
        raise where.error(f"{subject} cannot be {preview(value)}. {wanted}.") from None
