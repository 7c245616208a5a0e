"""A YAML or JSON text, parsed, that can say on which line a part of it stands."""

from typing import Any

from typed_evals.core.errors import DatasetError
from typed_evals.files.source import Format, Misfit, Spelling, StrPath


class Document:
    def __init__(self, text: str, fmt: Format, source: StrPath, *, keep_spellings: bool = False) -> None:
        self._text = text = text.removeprefix("\ufeff")
        self._source = source
        self._spellings: dict[str, Spelling] = {}
        if fmt == "yaml":
            from typed_evals.files.yaml_reader import item_lines, line_of, parse_yaml

            self.data: Any = parse_yaml(text, source, self._spellings if keep_spellings else None)
        else:
            from typed_evals.files.json_reader import item_lines, line_of, parse_json_text

            self.data = parse_json_text(text, source)
        self._line_of, self._item_lines = line_of, item_lines

    def follow_pyyaml(self) -> None:
        """For a file that PyYAML wrote: it leaves text such as `1e3` and `089` unquoted, since YAML 1.1 may."""
        if not self._spellings:
            return
        import yaml

        resolver: Any = yaml.resolver.Resolver()
        for text, spelling in self._spellings.items():
            if resolver.resolve(yaml.ScalarNode, text, (True, False)) == resolver.DEFAULT_SCALAR_TAG:
                spelling.value = text

    def error(self, misfit: Misfit) -> DatasetError:
        return misfit.at(self._source, self._line_of(self._text, misfit.keys) if misfit.keys else None)

    def items(self) -> list[tuple[int, Any]]:
        """The line and the value of each item of a document that is a list."""
        if self.data is None:
            return []
        if type(self.data) is not list:
            raise self.error(Misfit("Expected a list, with one item for each row."))
        return list(zip(self._item_lines(self._text), self.data, strict=True))
