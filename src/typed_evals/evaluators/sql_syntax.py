"""Reads SQL strictly. sqlglot is made to translate what it can, so it lets slips through that a database would not."""

import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

from sqlglot import Dialect, exp
from sqlglot.errors import ParseError, SqlglotError

_CLAUSES = ("SELECT", "FROM", "WHERE", "GROUP_BY", "HAVING", "ORDER_BY", "LIMIT")
_STARTS_ANEW = {"SELECT", "UNION", "INTERSECT", "EXCEPT", "UPDATE", "DELETE", "MERGE", "ON"}
_NEEDS_MORE = {*_CLAUSES, "COMMA", "ALIAS", "ON", "SET", "JOIN", "DISTINCT"}
_ENDS_A_PART = {*_CLAUSES[1:], "COMMA", "R_PAREN", "UNION", None}
_ALLOW_LAST_COMMA = ("bigquery", "duckdb", "snowflake")
# sqlglot reads these in every dialect.
_FOREIGN_WORDS = {
    "mysql": ("ilike", "==", "returning", "qualify", "generate_series"),
    "mariadb": ("ilike", "==", "qualify", "generate_series"),
    "postgres": ("==", "qualify"),
    "sqlite": ("ilike", "qualify"),
    "tsql": ("ilike", "==", "returning", "qualify", "limit"),
}
_RESERVED = ("order", "group")
_FIRST_WORDS = frozenset(
    "( alter analyze begin call comment commit copy create declare delete desc describe drop exec execute explain "
    "grant insert lock merge pragma rename replace revoke rollback select set show start truncate unlock update use "
    "vacuum values with".split()
)
_THINGS = "database|schema|user|role|trigger|procedure|function|event|extension|type|sequence|policy|index|view|domain"
# sqlglot passes these statements on unread, so only their opening is checked.
_UNREAD = (
    rf"(?:create|drop|alter)(?: or replace| materialized| unique| definer ?= ?\S+)* (?:{_THINGS}) \S|alter table \S+ "
    r"(?:add|drop|alter|modify|change|rename|set|owner|enable|disable)\b|(?:call|exec|execute) [\w.]+ ?(?:[(@]|$)"
    r"|rename table \S+ to |(?:un)?lock tables?\b|(?:grant|revoke) .+ (?:to|from) |vacuum\b|declare [@\w]"
    r"|set \S+ ?(?:=|to )"
    r"|show (?:(?!(?:me|us|it|this|that|them)$)\w+|(?:full |create )?(?:tables?|columns|index|databases)\b.*)$"
)
_ROUTINE = (
    r"(?is)\s*(?:do\s+\$\w*\$.*\$|create\s+(?:or\s+replace\s+)?(?:procedure|function|trigger)\s(?>.*?\bbegin\b).*\bend)"
    r"\s*+;?\s*\Z"
)


def parse_statements(text: str, dialect: str) -> list[Any]:
    """Raises `ValueError` unless the text is one statement or more."""
    if re.match(_ROUTINE, text):
        return [exp.Command(this=text.split()[0])]
    reader = Dialect.get_or_raise("mysql" if dialect == "mariadb" or (not dialect and "`" in text) else dialect or None)
    # These differ from INSERT and from a bare query by a word that sqlglot does not read past.
    text = re.sub(r"(?i)\A\s*replace(?=\s+into\b)", "INSERT", text)
    text = re.sub(r"(?i)\A\s*explain\s+(?:(?:analyze|verbose|query\s+plan|\([\w\s,]+\))\s+)*(?=\w+\s+\S)", "", text)
    try:
        tokens = reader.tokenize(text)
        with _without_warnings():
            statements = reader.parser().parse(tokens, text)
    except ParseError as error:
        place = error.errors[0] if error.errors else {}
        raise ValueError(f"unexpected {place.get('highlight')!r} on line {place.get('line', 1)}") from None
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    except (SqlglotError, AttributeError, TypeError, IndexError, KeyError, AssertionError):
        # The last five are how its parser fails on some malformed calls.
        raise ValueError("a quote, comment or call is malformed") from None
    statements = [each for each in statements if each is not None and not isinstance(each, exp.Semicolon)]
    if not statements:
        raise ValueError("it has no statement")
    for statement in _split(tokens):
        _check_words(statement, dialect)
    for statement_tree in statements:
        _check_tree(statement_tree)
    return statements


@contextmanager
def _without_warnings() -> Iterator[None]:
    def drop(_: logging.LogRecord) -> bool:
        return False

    logging.getLogger("sqlglot").addFilter(drop)
    try:
        yield
    finally:
        logging.getLogger("sqlglot").removeFilter(drop)


def _split(tokens: Sequence[Any]) -> Iterator[Sequence[Any]]:
    ends = [index for index, token in enumerate(tokens) if token.token_type.name == "SEMICOLON"]
    return (tokens[start + 1 : end] for start, end in pairwise([-1, *ends, len(tokens)]) if end > start + 1)


def _check_words(tokens: Sequence[Any], dialect: str) -> None:
    first = tokens[0].text.lower().partition(" ")[0]
    if first not in _FIRST_WORDS and not (first == "from" and dialect in ("duckdb", "bigquery")):
        raise ValueError(f"no statement starts with {tokens[0].text!r}")
    if first == "use" and len(tokens) > 2 and dialect in ("mysql", "tsql"):
        raise ValueError("USE takes one name")
    if first in ("grant", "revoke", "set", "alter", "pragma", "from"):
        return
    kinds: list[str | None] = [None, *(token.token_type.name for token in tokens), None]
    reached = [0]
    for token, before, kind, after in zip(tokens, kinds, kinds[1:], kinds[2:], strict=False):
        if before == "DOT" or (kind == "DISTINCT" and before in ("IS", "NOT")):
            continue
        if kind not in ("STRING", "IDENTIFIER"):
            _check_word(token.text.lower(), before, after, dialect)
        may_end = kind == "COMMA" and after not in ("COMMA", None) and dialect in _ALLOW_LAST_COMMA
        is_bare = kind in _NEEDS_MORE and after in _ENDS_A_PART and not may_end
        if is_bare or (kind, after) == ("L_PAREN", "COMMA") or (before, kind, after) == ("IN", "L_PAREN", "R_PAREN"):
            raise ValueError(f"something is missing after {token.text!r} on line {token.line}")
        if kind == "L_PAREN":
            reached.append(0)
        elif kind == "R_PAREN" and len(reached) > 1:
            reached.pop()
        elif kind in _STARTS_ANEW:
            reached[-1] = 0
        elif kind in _CLAUSES and before != "DISTINCT":
            if _CLAUSES.index(kind) < reached[-1]:
                raise ValueError(f"{token.text} is out of order on line {token.line}")
            reached[-1] = _CLAUSES.index(kind)


def _check_word(word: str, before: str | None, after: str | None, dialect: str) -> None:
    if word in _RESERVED and before in ("FROM", "JOIN", "INTO", "UPDATE", "TABLE") and after != "DOT":
        raise ValueError(f"{word.upper()} is a reserved word, so as a name it needs quotes")
    # Where it stands like a name, it may be one.
    is_name = before in _NEEDS_MORE or before == "L_PAREN" or after in _ENDS_A_PART
    if word in _FOREIGN_WORDS.get(dialect, ()) and (after == "L_PAREN" or not is_name):
        raise ValueError(f"it has no {word.upper()}")


def _check_tree(tree: Any) -> None:
    parts = tree.args
    if isinstance(tree, exp.Command):
        words = " ".join(f"{tree.name} {getattr(tree.expression, 'name', tree.expression) or ''}".lower().split())
        is_whole = re.match(_UNREAD, words) is not None
    elif isinstance(tree, exp.Insert):
        is_whole = any(parts.get(key) for key in ("expression", "default", "source"))
    elif isinstance(tree, exp.Update):
        is_whole = bool(tree.expressions) and all(each.find(exp.EQ) for each in tree.expressions)
    elif isinstance(tree, exp.Delete):
        is_whole = bool(tree.this or parts.get("where"))
    else:
        is_whole = not isinstance(tree, exp.Condition | exp.Alias | exp.Tuple) or isinstance(tree, exp.Query)
    if not is_whole:
        raise ValueError("a statement is incomplete or unknown")
    if any(isinstance(alias.this, exp.Star) for alias in tree.find_all(exp.Alias)):
        raise ValueError("a word follows *")
    if isinstance(tree, exp.Insert) and isinstance(tree.this, exp.Schema) and isinstance(tree.expression, exp.Values):
        columns = len(tree.this.expressions)
        if columns and any(len(row.expressions) != columns for row in tree.expression.expressions):
            raise ValueError(f"a row of VALUES does not fit the {columns} columns")


def _verb(node: Any) -> str:
    """What the statement does to a table: all but its target are only read."""
    owner = node.find_ancestor(exp.Query, exp.Join, exp.From, exp.DML, exp.Create, exp.Drop, exp.Alter) or node.root()
    if isinstance(owner, exp.Query | exp.Join | exp.From):
        return "select"
    return str(owner.key).removesuffix("table")


def tables_used(tree: Any) -> list[str]:
    """Each as `verb::database::table`, with `null` for no database."""
    if isinstance(tree, exp.Command):
        return [f"{tree.name.lower()}::null::(unknown)"]
    return [f"{_verb(table)}::{table.db or 'null'}::{table.name}" for table in tree.find_all(exp.Table)]


def columns_used(tree: Any) -> list[str]:
    """Each as `verb::table::column`, with `null` for no table and `(.*)` for all columns."""
    if isinstance(tree, exp.Command):
        return tables_used(tree)
    names = {table.alias: table.name for table in tree.find_all(exp.Table) if table.alias}
    used = []
    for column in tree.find_all(exp.Column):
        is_set = column.arg_key == "this" and column.parent.arg_key == "expressions"
        verb = "update" if is_set and isinstance(column.parent.parent, exp.Update) else "select"
        table = names.get(column.table, column.table or "null")
        used.append(f"{verb}::{table}::{'(.*)' if column.is_star else column.name}")
    used += ("select::null::(.*)" for star in tree.find_all(exp.Star) if isinstance(star.parent, exp.Select))
    for change in tree.find_all(exp.Insert, exp.Delete):
        target = change.find(exp.Table)
        listed = [each.name for each in change.this.expressions] if isinstance(change.this, exp.Schema) else ["(.*)"]
        used += (f"{change.key}::{target.name if target else 'null'}::{name}" for name in listed)
    return used
