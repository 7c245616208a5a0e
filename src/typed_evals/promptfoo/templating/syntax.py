"""Turns Nunjucks into Jinja: first the few spellings that differ, then the tree, so that it computes as JavaScript."""

import re
from collections.abc import Iterator

from jinja2 import nodes
from jinja2.visitor import NodeTransformer

LOOP_STATE = "_set_in_loops"
# Jinja turns every line ending into "\n". This character is white space to it as well, and passes through.
_CARRIAGE_RETURN = "\x1f"
_STRING = r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'"""
_OPENER = re.compile(r"\{[{%#]")
_CLOSERS = {"{{": "}}", "{%": "%}", "{#": "#}"}
_RAW = re.compile(r"\{%(-?)\s*(raw|verbatim)\s*(-?)%\}")
_REST_OF_TAG = {
    opener: re.compile(rf"""(?:{_STRING}|(?!{closer})[^"'])*+{closer}""", re.DOTALL)
    for opener, closer in (("{{", "}}"), ("{%", "%}"))
}
_SPELLINGS = re.compile(rf"{_STRING}|[=!]==|\br/((?:\\.|[^/\\])+)/([gimsuy]*)|^\{{%-?\s*elseif\b", re.DOTALL)
_STRICT = "_strictly"


def to_jinja_source(source: str, *, tags_span_lines: bool) -> str:
    """An opener that is never closed is text; so is one that its line does not close, unless `tags_span_lines`."""
    source = source.replace("\r", _CARRIAGE_RETURN)
    last = {opener: source.rfind(closer) for opener, closer in _CLOSERS.items()}
    pieces, done = [], 0
    while found := _OPENER.search(source, done):
        opener, (start, inside) = found[0], found.span()
        pieces.append(source[done:start])
        close = source.find(_CLOSERS[opener], inside) if last[opener] >= inside else -1
        if close < 0 or (not tags_span_lines and "\n" in source[inside:close]):
            piece, done = f'{{{{ "{opener}" }}}}', inside
        elif (raw := _RAW.match(source, start)) and (
            end := re.compile(rf"\{{%(-?)\s*end{raw[2]}\s*(-?)%\}}").search(source, raw.end())
        ):
            kept = source[raw.end() : end.start()]
            piece, done = f"{{%{raw[1]} raw {raw[3]}%}}{kept}{{%{end[1]} endraw {end[2]}%}}", end.end()
        elif opener == "{#":
            piece, done = source[start : close + 2], close + 2
        else:
            rest = _REST_OF_TAG[opener].match(source, inside)
            done = rest.end() if rest else close + 2
            piece = _SPELLINGS.sub(_respell, source[start:done])
        pieces.append(piece)
    return "".join(pieces) + source[done:]


def _respell(found: re.Match[str]) -> str:
    if found[0] in ("===", "!=="):
        return f"{found[0][:2]} {_STRICT} =="
    if found[1]:
        return f"({found[1]!r} | _regex({found[2]!r}))"
    return found[0].replace("elseif", "elif") if found[0].startswith("{%") else found[0]


def _apply(name: str, value: nodes.Node, *arguments: nodes.Node) -> nodes.Filter:
    return nodes.Filter(value, name, list(arguments), [], None, None, lineno=value.lineno)


def _operate(sign: str, left: nodes.Node, right: nodes.Node) -> nodes.Filter:
    return _apply(f"_{sign}", left, right)


def _stored_names(node: nodes.Node) -> Iterator[str]:
    named = [node] if isinstance(node, nodes.Name) else node.find_all(nodes.Name)
    return (name.name for name in named if name.ctx != "load")


class AsJavaScript(NodeTransformer):
    """Sends each operator, condition and loop through a filter whose name starts with an underscore."""

    def __init__(self, tree: nodes.Template) -> None:
        # In Jinja a `set` ends with the loop's turn; in Nunjucks it lasts. Such names move into a namespace.
        loops = list(tree.find_all(nodes.For))
        self._lasting = {
            name
            for loop in loops
            for assignment in loop.find_all((nodes.Assign, nodes.AssignBlock))
            for name in _stored_names(assignment.target)  # type: ignore[attr-defined]
        }
        self._lasting -= {name for loop in loops for name in _stored_names(loop.target)}
        self._lasting -= {name.name for name in tree.find_all(nodes.Name) if name.ctx == "param"}

    def visit_Template(self, node: nodes.Template) -> nodes.Node:
        self.generic_visit(node)
        if self._lasting:
            values = nodes.Dict([nodes.Pair(nodes.Const(name), nodes.Name(name, "load")) for name in self._lasting])
            node.body.insert(0, nodes.Assign(nodes.Name(LOOP_STATE, "store"), _apply("_namespace", values)))
        return node.set_lineno(1)

    def visit_Name(self, node: nodes.Name) -> nodes.Node:
        if node.name not in self._lasting:
            return node
        if node.ctx == "store":
            return nodes.NSRef(LOOP_STATE, node.name)
        return nodes.Getattr(nodes.Name(LOOP_STATE, "load"), node.name, "load")

    def visit_TemplateData(self, node: nodes.TemplateData) -> nodes.Node:
        node.data = node.data.replace(_CARRIAGE_RETURN, "\r")
        return node

    def visit_Compare(self, node: nodes.Compare) -> nodes.Node:
        result, strict_sign = self.visit(node.expr), None
        for operand in node.ops:
            if isinstance(operand.expr, nodes.Name) and operand.expr.name == _STRICT:
                strict_sign = "===" if operand.op == "eq" else "!=="
            else:
                result, strict_sign = _operate(strict_sign or operand.op, result, self.visit(operand.expr)), None
        return result  # type: ignore[no-any-return]

    def visit_Concat(self, node: nodes.Concat) -> nodes.Node:
        result, *others = map(self.visit, node.nodes)
        for other in others:
            result = _operate("~", result, other)
        return result  # type: ignore[no-any-return]

    def generic_visit(self, node: nodes.Node, *_: object, **__: object) -> nodes.Node:
        super().generic_visit(node)
        if isinstance(node, nodes.And | nodes.Or):
            # The left side is wrapped, so that Python's operator sees JavaScript's truth and still short-circuits.
            node.left = _apply("_tested", node.left)
            return _apply("_untested", node)
        if isinstance(node, nodes.BinExpr):
            return _operate(node.operator, node.left, node.right)
        if isinstance(node, nodes.Not):
            node.node = _apply("_truthy", node.node)
        elif isinstance(node, nodes.UnaryExpr):
            node.node = _apply("_number", node.node)
        elif isinstance(node, nodes.If | nodes.CondExpr):
            node.test = _apply("_truthy", node.test)
            if isinstance(node, nodes.CondExpr) and node.expr2 is None:
                node.expr2 = nodes.Const("")
        elif isinstance(node, nodes.For):
            source = _apply("default", node.iter, nodes.List([])) if node.else_ else node.iter
            node.iter = _apply("_looped", source, nodes.Const(len(list(_stored_names(node.target)))))
        elif isinstance(node, nodes.Call):
            node.node = _apply("_defined", node.node)
        elif isinstance(node, nodes.Getattr) and getattr(node.node, "name", None) == "env":
            return _apply("_from_env", node.node, nodes.Const(node.attr))
        return node


def names_in(tree: nodes.Template) -> tuple[frozenset[str], frozenset[str]]:
    """The names that a template may read, and those among them that it prints whatever happens."""
    names = frozenset(name.name for name in tree.find_all(nodes.Name) if name.ctx == "load") - {_STRICT}
    if tree.find((nodes.Import, nodes.FromImport, nodes.Extends)):  # type: ignore[arg-type]
        return names, frozenset()
    printed: list[nodes.Node | None] = []
    for statement in tree.body:
        if isinstance(statement, nodes.Output):
            printed += statement.nodes
        elif isinstance(statement, nodes.For) and not statement.else_:
            printed.append(statement.iter)
    required = set()
    for node in printed:
        while isinstance(node, nodes.Getattr | nodes.Getitem) or (
            isinstance(node, nodes.Filter) and node.name not in ("d", "default", "length")
        ):
            node = node.node
        if isinstance(node, nodes.Name):
            required.add(node.name)
    return names, frozenset(required.difference(_stored_names(tree), ("env", "null")))
