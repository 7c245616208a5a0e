"""Large, linked and touchy values. None is timed: a walk that is not linear would not end."""

from types import SimpleNamespace

import pytest

from typed_evals.core.evaluator import as_evaluator
from typed_evals.core.fingerprint import fingerprint
from typed_evals.evaluators import Contains, Equals


def clique(text):
    nodes = [SimpleNamespace(text="") for _ in range(60)]
    for node in nodes:
        node.peers = list(nodes)
    nodes[-1].text = text
    return nodes[0]


def chain(text):
    for _ in range(5000):
        text = SimpleNamespace(next=text)
    return text


def doubling(text):
    for _ in range(40):
        text = [text] * 64
    return text


def holding_itself(text):
    rows = [text]
    rows += [rows] * 100
    return rows


@pytest.mark.parametrize("make", [clique, chain, doubling, holding_itself])
def test_an_edit_in_linked_data_is_noticed(make):
    first, same, other = (fingerprint(lambda data=data: str(data)) for data in map(make, "aab"))
    assert first == same != other


def test_an_edit_in_a_data_frame_is_noticed():
    pandas = pytest.importorskip("pandas")
    frames = (pandas.DataFrame({"t": ["z"] * 50 + [text] + ["z"] * 50}) for text in "aab")
    first, same, other = (fingerprint(lambda row, frame=frame: frame.t[row]) for frame in frames)
    assert first == same != other


@pytest.mark.parametrize(
    "make", [Contains, lambda text: ~Equals({"a": [text]}), lambda text: as_evaluator(lambda ctx: ctx.output == text)]
)
def test_an_edit_to_one_evaluator_of_many_is_noticed(make):
    first, same, other = (
        fingerprint([(str(n), make(text if n == 200 else "z")) for n in range(300)]) for text in "aab"
    )
    assert first == same != other


def test_what_cannot_be_read_counts_as_changed():
    class Broken:
        def __fingerprint__(self):
            raise OSError

    assert fingerprint(Broken()) != fingerprint(Broken())


def test_equal_values_need_not_be_one_object():
    assert fingerprint([Equals(["a"])] * 2) == fingerprint([Equals(["a"]), Equals(["a"])])


def test_no_property_or_hook_of_the_users_is_run():
    ran = []

    class Touchy(dict):
        @property
        def client(self):
            ran.append("client")

        @property
        def __class__(self):
            ran.append("class")

        def __getattr__(self, name):
            ran.append(name)

        def __call__(self, *_):
            ran.append("call")

        __repr__ = __iter__ = __len__ = __eq__ = __bool__ = items = __call__

    def using(touchy):
        return fingerprint(lambda: (touchy.client, touchy.absent, touchy["a"], touchy(), print(touchy)))

    assert using(Touchy(a=1)) == using(Touchy(a=1)) != using(Touchy(a=2))
    assert ran == []
