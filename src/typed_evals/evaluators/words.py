"""Splits text into words and sentences, in the ways that the overlap scores are defined on."""

import re
import unicodedata

_HAN_OR_KANA = (
    "[\u3005\u3007\u3041-\u30fa\u30fc-\u30ff\u31f0-\u31ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\uff66-\uff9f"
    "\U00020000-\U000323af]"
)
_SENTENCE_END = r"""[.!?]+["'”’)\]]*(?!\S)|[。！？]+[”’」』）]*"""
_NO_END = r"mrs?|ms|dr|prof|sr|jr|st|mt|gen|sen|rep|gov|rev|capt|lt|col|sgt|vs|e\.g|i\.e|fig|approx"
_MONTHS = "jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec"


def is_unspaced(text: str) -> bool:
    """No word of Chinese or Japanese that someone has segmented is seven characters long."""
    return not text.isascii() and re.search(_HAN_OR_KANA + "{7}", text) is not None


def space_out(text: str) -> str:
    """With a space on either side of each Han or kana character."""
    return text if text.isascii() else " ".join(re.split(f"({_HAN_OR_KANA})", text))


def count_words(text: str) -> int:
    if not is_unspaced(text):
        return len(text.split())
    return sum(any(map(str.isalnum, word)) for word in space_out(text).split())


def plain_words(text: str) -> list[str]:
    """Lower-cased runs of letters and digits, in any script."""
    if text.isascii():
        return re.findall("[a-z0-9]+", text.lower())
    # Python's `\w` leaves out the vowel signs of Indic scripts and Thai.
    breaks = {ord(each): " " for each in set(text) if unicodedata.category(each)[0] not in "LMN"}
    return text.translate(breaks).lower().split()


def mteval_tokens(text: str) -> list[str]:
    """The "13a" tokens of machine translation: punctuation stands alone, except inside a number or a word."""
    text = text.replace("-\n", "")
    for entity, character in (("&quot;", '"'), ("&amp;", "&"), ("&lt;", "<"), ("&gt;", ">")):
        text = text.replace(entity, character)
    text = " ".join(re.split(r"([!-&(-+/:-@\[-`{-~]|(?<=[0-9])-)", f" {text} "))
    text = re.sub(r"([^0-9])([.,])", r"\1 \2 ", text)
    return re.sub(r"([.,])([^0-9])", r" \1 \2", text).split()


def treebank_tokens(text: str) -> list[str]:
    """Penn Treebank tokens of lower-case text. Only the last full stop stands alone."""
    text = re.sub(r'(^|(?<=[\s(\[{<]))"(?=\S)', " `` ", text)
    text = text.replace('"', " '' ")
    text = " ".join(re.split(r"(\.\.\.|--|``|''|[:,](?!\d)|[;@#$%&?!\[\](){}<>])", text))
    body = text.rstrip("])}>' \t\r\n")
    if re.search(r"[^.](?<!\b[a-z]\.[a-z])\.$", body[-6:]):
        text = f"{body[:-1]} .{text[len(body) :]}"
    text = re.sub(r"(?<=[^'])'(?=\s)", " '", f" {text} ")
    text = re.sub(r"('[smd]|'ll|'re|'ve|n't)(?=\s)", r" \1", text)
    fused = r"\b(can(?=not\b)|gim(?=me\b)|lem(?=me\b)|gon(?=na\b)|wan(?=na\s)|got(?=ta\b))|(?<=\s)('t)(?=is\b|was\b)"
    return re.sub(fused, r"\g<0> ", text).split()


def sentences(text: str) -> list[str]:
    """A line break ends one too, except in what may be wrapped prose: it has a capital first and a full stop last."""
    found = []
    for item in re.split(r"\n(?=[0-9]{1,3}\.\s)", text):
        start = 0
        for end in re.finditer(rf"(?<![.!?])(?:{_SENTENCE_END})|\n", item):
            if _ends_sentence(end, item[start : min(start + 40, end.start())].lstrip()):
                found.append(item[start : end.end()])
                start = end.end()
        found += item[start:].split("\n")
    return [sentence for sentence in found if sentence.strip()]


def _ends_sentence(mark: re.Match[str], opening: str) -> bool:
    if mark[0] == "\n":
        return not opening[:1].isupper()
    following = mark.string[mark.end() : mark.end() + 4].lstrip()[:1]
    if mark[0] == ".":
        word = re.split(r"[^\w.]", mark.string[max(mark.start() - 12, 0) : mark.start()])[-1].lower()
        is_date = following.isdigit() and re.fullmatch(_MONTHS, word)
        return not (opening.isdigit() or is_date or re.fullmatch(_NO_END, word))
    # An ellipsis, a bracket or a quoted cry may stand inside a sentence.
    is_weak = re.fullmatch(r"""\.\.\.|.+[)\]]|[!?]+["'”’]+""", mark[0])
    return not (is_weak and following.islower())
