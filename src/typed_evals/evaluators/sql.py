"""Whether an output is or holds SQL. Only syntax and names are checked; nothing is run."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass

from typed_evals.core.errors import SetupError, did_you_mean
from typed_evals.core.result import Result
from typed_evals.evaluators.outputs import AnyOutputEvaluator, Context, written_text
from typed_evals.evaluators.results import wrong_format, wrong_meaning
from typed_evals.evaluators.settings import texts

_DIALECTS = {
    **{name: name for name in "athena bigquery clickhouse databricks duckdb hive mysql oracle postgres".split()},
    **{name: name for name in "presto redshift snowflake spark sqlite trino tsql".split()},
    **{"postgresql": "postgres", "mariadb": "mariadb", "transactsql": "tsql", "flinksql": "hive"},
    **dict.fromkeys(("generic", "db2", "noql"), ""),
}


@dataclass(frozen=True)
class IsSql(AnyOutputEvaluator):
    """The whole output is SQL of this dialect, and uses only the allowed tables and columns."""

    dialect: str = "generic"
    _: KW_ONLY
    allowed_tables: Sequence[str] | None = None
    """Names, or patterns over `verb::database::table` such as `(select|update)::null::users`."""
    allowed_columns: Sequence[str] | None = None
    """Names, or patterns over `verb::table::column`."""
    evaluation_name: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.dialect, str) or self.dialect.lower() not in _DIALECTS:
            advice = did_you_mean(str(self.dialect), _DIALECTS) or f" Use one of: {', '.join(sorted(_DIALECTS))}."
            raise SetupError(f"There is no SQL dialect {self.dialect!r}.{advice}")
        for what in ("allowed_tables", "allowed_columns"):
            if getattr(self, what) is not None:
                object.__setattr__(self, what, texts(what, getattr(self, what)))
                _rule(getattr(self, what))

    def evaluate(self, ctx: Context) -> Result | bool:
        return self._check(written_text(ctx))

    def _check(self, text: str) -> Result | bool:
        from typed_evals.evaluators.sql_syntax import columns_used, parse_statements, tables_used

        try:
            statements = parse_statements(text, _DIALECTS[self.dialect.lower()])
        except ValueError as error:
            return wrong_format(f"not {self.dialect} SQL: {error}")
        # A column that is allowed in some table may be written without it.
        columns = self.allowed_columns or ()
        columns = (*columns, *(re.sub("::.*::", "::null::", each) for each in columns))
        for allowed, find in ((self.allowed_tables, tables_used), (columns, columns_used)):
            if allowed and (
                used := [use for tree in statements for use in find(tree) if not _rule(allowed).match(use)]
            ):
                return wrong_meaning(f"not allowed: {', '.join(dict.fromkeys(used))}")
        return True


def _rule(allowed: Sequence[str]) -> re.Pattern[str]:
    patterns = (each if "::" in each else f".*::{re.escape(each)}" for each in allowed)
    try:
        return re.compile(f"(?:{'|'.join(patterns)})$", re.IGNORECASE)
    except re.error as error:
        raise SetupError(f"One of {', '.join(allowed)} is not a pattern: {error.msg}.") from None


@dataclass(frozen=True)
class ContainsSql(IsSql):
    """One of the output's code blocks passes `IsSql`; with no block, the whole output does."""

    def evaluate(self, ctx: Context) -> Result | bool:
        result: Result | bool = False
        text = written_text(ctx)
        for block in list(_sql_blocks(text)) or [text]:
            if (result := self._check(block)) is True:
                break
        return result


def _sql_blocks(text: str) -> Iterator[str]:
    fence, language, lines = "", "", list[str]()
    for line in text.splitlines():
        found = re.match(r"\s*(`{3,}|~{3,})([^`]*)$", line)
        if not fence:
            if found:
                fence, language, lines = found[1], found[2].strip().lower(), []
        elif found and found[1].startswith(fence) and not found[2].strip():
            if language in ("", "sql") or language in _DIALECTS:
                yield "\n".join(lines)
            fence = ""
        else:
            lines.append(line)
