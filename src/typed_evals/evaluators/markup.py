"""Whether an output is or holds XML or HTML."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from typed_evals.core.result import Result
from typed_evals.core.values import preview
from typed_evals.evaluators.outputs import AnyOutputEvaluator, Context, written_text
from typed_evals.evaluators.results import wrong_format
from typed_evals.evaluators.settings import texts

_TAG = r"""<(/?)([^\W\d][\w:.-]*+)((?:\s(?:"[^"<]*"|'[^'<]*'|[^<>])*+|/)?)>"""
_XML_PIECE = rf"<!--.*?(?:-->|\Z)|<!\[CDATA\[.*?(?:\]\]>|\Z)|{_TAG}"
_HTML_PIECE = (
    r"""<!--.*?-->|<![^-][^<>]*+>|<(/?)([A-Za-z][^\s/<>]*+)((?:=\s*"[^"]*+"|=\s*'[^']*+'|[^<>])*+)>"""
    r"|(?P<cut><(?:!--|/?[A-Za-z]))|(?P<text>[^<]+|<)"
)
_VOID = frozenset("area base br col embed hr img input link meta param source track wbr".split())
_END_IS_OPTIONAL = frozenset(
    "caption colgroup dd dt head li optgroup option p rp rt tbody td tfoot th thead tr".split()
)
_HOLDS_RAW_TEXT = frozenset({"script", "style", "textarea", "title"})
_ELEMENTS = (_VOID | _END_IS_OPTIONAL | _HOLDS_RAW_TEXT).union(
    "a abbr address article aside audio b bdi bdo blockquote body button canvas cite code data datalist del details "
    "dfn dialog div dl em fieldset figcaption figure footer form h1 h2 h3 h4 h5 h6 header hgroup html i iframe ins kbd "
    "label legend main map mark math menu meter nav noscript object ol output picture pre progress q ruby s samp "
    "search section select slot small span strong sub summary sup svg table template time u ul var video".split()
)
_EVERYDAY = _VOID.union(
    "a body button div form h1 h2 h3 h4 h5 h6 head html li ol p script span style table td th tr ul".split()
)


@dataclass
class _Element:
    name: str
    attributes: Iterable[str]
    children: "list[_Element]"


def _has_path(elements: Sequence[_Element], path: str) -> bool:
    """`order.item.price`, or `order.@_id` for an attribute. A name may itself hold a dot."""
    for element in elements:
        rest = path.removeprefix(f"{element.name}.")
        if path == element.name:
            return True
        if rest != path and (rest[2:] in element.attributes if rest[:2] == "@_" else _has_path(element.children, rest)):
            return True
    return False


@dataclass(frozen=True)
class _Xml(AnyOutputEvaluator):
    required: Sequence[str] = ()
    """Paths from the root, such as `"order.item.price"`."""
    evaluation_name: str | None = None
    inline = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "required", texts("required", self.required) if self.required else ())

    def _check(self, roots: Sequence[_Element]) -> Result | bool:
        missing = [path for path in self.required if not _has_path(roots, path)]
        return not missing or wrong_format(f"the XML lacks {', '.join(missing)}")


@dataclass(frozen=True)
class IsXml(_Xml):
    """The whole output is one well-formed XML document. It may not define entities."""

    def evaluate(self, ctx: Context) -> Result | bool:
        from xml.parsers import expat

        opened = [_Element("", (), [])]

        def start(name: str, attributes: dict[str, str]) -> None:
            opened.append(_Element(_as_written(name), list(map(_as_written, attributes)), []))
            opened[-2].children.append(opened[-1])

        def refuse(*_: object) -> None:
            raise ValueError("it defines an entity")

        parser = expat.ParserCreate(namespace_separator="\x01")
        parser.namespace_prefixes = True
        parser.EntityDeclHandler = refuse
        if self.required:
            parser.StartElementHandler, parser.EndElementHandler = start, lambda _: opened.pop()
        try:
            parser.Parse(written_text(ctx), True)
        except (expat.ExpatError, ValueError) as error:
            return wrong_format(f"not XML: {error}")
        return self._check(opened[0].children)


def _as_written(name: str) -> str:
    """The parser gives the namespace, the local name and the prefix."""
    return ":".join(name.split("\x01")[:0:-1]) or name


@dataclass(frozen=True)
class ContainsXml(_Xml):
    """The text holds an element whose tags pair up. Any text may stand between them, as in `<a>x & y</a>`."""

    def evaluate(self, ctx: Context) -> Result | bool:
        roots = _paired_elements(text := written_text(ctx))
        return self._check(roots) if roots else wrong_format(f"no XML element in {preview(text)}")


def _paired_elements(text: str) -> list[_Element]:
    """The outermost elements in which every tag is closed in order."""
    found: list[_Element] = []
    opened: list[_Element] = []
    for slash, name, rest in re.findall(_XML_PIECE, text, re.DOTALL):
        if name and not slash:
            opened.append(_Element(name, re.findall(r"(?<!\S)([\w:.-]+)\s*=", rest), []))
        if name and (slash or rest.endswith("/")) and opened:
            if opened[-1].name == name:
                closed = opened.pop()
                (opened[-1].children if opened else found).append(closed)
            else:
                found += (child for broken in opened for child in broken.children)
                opened.clear()
    return found + [child for unclosed in opened for child in unclosed.children]


def _closes_itself(attributes: str) -> bool:
    """In `<a href=/docs/>`, the slash belongs to the value."""
    return attributes.endswith("/") and (attributes[-2:-1] in "\"' " or "=" not in attributes.split()[-1])


def _html_pieces(text: str) -> Iterator[re.Match[str]]:
    reader, position = re.compile(_HTML_PIECE, re.DOTALL), 0
    while piece := reader.match(text, position):
        yield piece
        position = piece.end()
        if not piece[1] and (name := (piece[2] or "").lower()) in _HOLDS_RAW_TEXT and not _closes_itself(piece[3]):
            end = re.compile(f"</{name}", re.IGNORECASE).search(text, position)
            position = end.start() if end else len(text)


def _html_fault(text: str) -> str | None:
    opened: list[str] = []
    has_element = False
    if text.startswith("<?"):
        return "it is XML"
    for piece in _html_pieces(text):
        if piece["cut"]:
            return f"the tag {preview(text[piece.start() :], 30)} is not finished"
        if piece["text"] and not opened and piece["text"].strip():
            return f"the text {preview(piece['text'].strip(), 30)} is outside any element"
        name = (piece[2] or "").lower()
        has_element = has_element or name in _ELEMENTS or "-" in name
        if not name or name in _VOID or _closes_itself(piece[3]):
            continue
        if not piece[1]:
            opened.append(name)
            continue
        while opened and opened[-1] != name and opened[-1] in _END_IS_OPTIONAL:
            opened.pop()
        if not opened or opened[-1] != name:
            return f"</{name}> comes where <{opened[-1]}> is open" if opened else f"</{name}> closes nothing"
        opened.pop()
    if unclosed := [name for name in opened if name not in _END_IS_OPTIONAL]:
        return f"<{unclosed[-1]}> is never closed"
    return None if has_element else "it has no HTML element"


@dataclass(frozen=True)
class IsHtml(AnyOutputEvaluator):
    """The whole output is an HTML page or fragment whose tags nest properly, and which is not cut off."""

    evaluation_name: str | None = None
    inline = True

    def evaluate(self, ctx: Context) -> Result | bool:
        fault = _html_fault(written_text(ctx).strip())
        return fault is None or wrong_format(f"not HTML: {fault}")


@dataclass(frozen=True)
class ContainsHtml(AnyOutputEvaluator):
    """The text holds an everyday HTML tag, or two kinds of weaker sign, such as an opening and a closing tag."""

    evaluation_name: str | None = None
    inline = True

    def evaluate(self, ctx: Context) -> Result | bool:
        text = written_text(ctx)
        tags = re.findall(r"<(/?)([A-Za-z][A-Za-z0-9-]*+)((?:\s[^<>]*+|/)?)>", text)
        if any(not slash and name.lower() in _EVERYDAY for slash, name, _ in tags):
            return True
        signs = (
            any(not slash for slash, _, _ in tags),
            any(slash for slash, _, _ in tags),
            any(rest.endswith("/") for _, _, rest in tags),
            re.search(r"&(?:[A-Za-z]+|#\d+|#x[0-9A-Fa-f]+);", text),
            re.search(r"""\s[A-Za-z-]+=\s*["'][^"']*["']""", text),
            0 <= text.find("<!--") < text.rfind("-->"),
        )
        found = sum(map(bool, signs)) > 1 or re.search(r"(?i)<!doctype\s+html", text) is not None
        return found or wrong_format(f"no HTML in {preview(text)}")
