import os
import subprocess
import sys
import threading
from collections import OrderedDict, deque
from datetime import date

import pytest

from typed_evals.core.fingerprint import content_fingerprint


class Doc:
    def __init__(self, held):
        self.held = held


def linked(text):
    nodes = [Doc(None) for _ in range(30)]
    for node in nodes:
        node.held = [*nodes, text]
    return nodes[0]


def assert_told_apart(make):
    first, same, other = (content_fingerprint(make(text)) for text in "aab")
    assert first == same
    assert None not in (first, other)
    assert first != other


@pytest.mark.parametrize(
    "make",
    [
        Doc,
        linked,
        lambda text: {"docs": [Doc({text, "z"}), date(2020, 1, 2)]},
        lambda text: Doc(deque([OrderedDict(key=text)])),
        lambda text: Doc(bytearray(text.encode())),
        lambda text: Doc([{"row": text if number == 70 else ""} for number in range(99)]),
        lambda text: Doc(1 if text == "a" else True),
    ],
)
def test_objects_are_known_by_what_they_hold(make):
    assert_told_apart(make)


@pytest.mark.parametrize("cell", [str, ord])
@pytest.mark.parametrize("library", ["numpy", "pandas", "polars"])
def test_an_edit_that_repr_leaves_out_is_seen(library, cell):
    module = pytest.importorskip(library)

    def make(text):
        column = [cell(text if number == 1000 else "z") for number in range(2000)]
        return module.array(column) if library == "numpy" else module.DataFrame({"t": column})

    assert_told_apart(make)


@pytest.mark.parametrize("hidden", [threading.Lock(), (each for each in "a"), lambda: 1])
def test_what_cannot_be_seen_has_no_digest(hidden):
    assert content_fingerprint(Doc(hidden)) is None


def test_the_digest_is_the_same_in_another_process():
    script = (
        "from types import SimpleNamespace; from typed_evals.core.fingerprint import content_fingerprint\n"
        "print(content_fingerprint(SimpleNamespace(tags=set('abcdefgh'), inner=object())) or exit(1))"
    )
    runs = (
        subprocess.check_output([sys.executable, "-c", script], env={**os.environ, "PYTHONHASHSEED": seed})
        for seed in "12"
    )
    assert len(set(runs)) == 1
