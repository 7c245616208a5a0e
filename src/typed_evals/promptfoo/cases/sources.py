"""Reads tests as they were written: inline, in files, or by a generator function."""

from pathlib import PurePath
from typing import Any

from typed_evals.core.values import preview
from typed_evals.promptfoo.location import Where
from typed_evals.promptfoo.project import DATA_SUFFIXES, FILE, Project, split_script
from typed_evals.promptfoo.references import read_document
from typed_evals.promptfoo.spec import Located

_HOSTED = ("huggingface://", "az://", "http://", "https://")


class TestReader:
    __test__ = False

    def __init__(self, project: Project) -> None:
        self._project = project
        self._open: list[str] = []
        self.skipped_generators = False
        """True if some tests are unknown, because no code may be run."""

    def read(self, value: Any, where: Where) -> list[Located]:
        """Each test is a mapping. They are shared with the file that they came from: do not change them."""
        if isinstance(value, list):
            tests: list[Located] = []
            for index, item in enumerate(value):
                if type(item) is dict and "path" not in item:
                    tests.append((item, where / index))
                else:
                    tests += self.read(item, where / index)
            return tests
        if isinstance(value, str):
            return self._read_files(value, None, where)
        if isinstance(value, dict):
            is_generator = isinstance(value.get("path"), str) and value.keys() <= {"path", "config", "description"}
            return self._read_files(value["path"], value.get("config"), where) if is_generator else [(value, where)]
        raise where.error(f"A test is a mapping, or `file://` a path, not {preview(value)}.")

    def _read_files(self, reference: str, config: Any, where: Where) -> list[Located]:
        if reference.startswith(_HOSTED):
            raise where.error(f"Tests from {reference} are not supported. Download them, and use `file://` a path.")
        if reference in self._open:
            raise where.error(f"{reference} refers to itself.")
        file, _, sheet = reference.rpartition("#") if ".xlsx#" in reference.lower() else (reference, "", "")
        self._open.append(reference)
        tests = []
        for name in self._project.matches(file, where):
            found = self._generate(name, config, where) if split_script(name) else self._read_file(name, sheet, where)
            tests += found
        self._open.pop()
        if not tests and not self.skipped_generators:
            raise where.error(f"There are no tests in {reference.removeprefix(FILE)}.")
        return tests

    def _read_file(self, name: str, sheet: str, where: Where) -> list[Located]:
        project, suffix = self._project, PurePath(name).suffix.lower()
        if suffix in DATA_SUFFIXES:
            data, place = read_document(project, name, where)
            if (
                isinstance(data, dict)
                and isinstance(data.get("tests"), list)
                and data.keys() <= {"tests", "description"}
            ):
                data, place = data["tests"], place / "tests"
            return [] if data is None else self.read(data, place)
        path = project.path(name, where)
        if suffix in (".jsonl", ".ndjson"):
            from typed_evals.files.rows import read_rows

            return [(row, Where(path, line=line)) for line, row in read_rows(path)]
        from typed_evals.promptfoo.cases.tables import read_table_tests

        return read_table_tests(project, path, sheet or None)

    def _generate(self, name: str, config: Any, where: Where) -> list[Located]:
        from typed_evals.promptfoo.scripts import load_script

        project = self._project
        script = load_script(project, name, where, "generate_tests", timeout=project.timeout)
        if not project.runs_code:
            self.skipped_generators = True
            return []
        script.prepare()
        arguments = (
            () if config is None else (project.with_files(project.templates.fill_env(config), where / "config"),)
        )
        try:
            made = script.call_sync(*arguments)
        except Exception as error:
            raise where.error(f"{name} failed to make its tests: {type(error).__name__}: {error}") from error
        if not isinstance(made, list) or not all(isinstance(test, dict) for test in made):
            raise where.error(f"{name} must give a list of tests, not {preview(made)}.")
        return [(test, Where(f"{name}, test {number}")) for number, test in enumerate(made, 1)]
