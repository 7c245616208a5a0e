"""BLEU, GLEU and ROUGE over lists of tokens."""

import math
from array import array
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain
from sys import byteorder

Tokens = Sequence[str]

_ORDERS = range(1, 5)
_FLOOR = 1e-7
_LANES = 512


def _ngrams(tokens: Tokens, order: int) -> Counter[tuple[str, ...]]:
    return Counter(zip(*(tokens[start:] for start in range(order)), strict=False))


def _f1(matches: int, candidate_total: int, reference_total: int) -> float:
    return 2 * matches / (candidate_total + reference_total) if matches else 0.0


def bleu(candidate: Tokens, references: Sequence[Tokens], *, standard: bool) -> float:
    """Over the orders that the candidate is long enough for.

    The standard score pools the references and halves a token match for each order that has none. The other takes
    the best reference for each order, and gives an order with no match a floor.
    """
    logs, halvings = [], 0
    for order in _ORDERS[: len(candidate)]:
        counts, total = _ngrams(candidate, order), len(candidate) - order + 1
        shared = [counts & _ngrams(reference, order) for reference in references]
        if standard:
            matches = sum(max(each[gram] for each in shared) for gram in set().union(*shared))
            if not matches and order == 1:
                return 0.0
            halvings += not matches
            logs.append(math.log((matches or 0.5**halvings) / total))
        else:
            logs.append(math.log(max(each.total() for each in shared) / total or _FLOOR))
    if not logs:
        return 0.0
    nearest = min(map(len, references), key=lambda length: (abs(length - len(candidate)), length))
    return math.exp(min(0.0, 1 - nearest / len(candidate)) + sum(logs) / len(logs))


def gleu(candidate: Tokens, reference: Tokens) -> float:
    """The lower of precision and recall over all n-grams of up to four tokens."""
    matches = sum((_ngrams(candidate, order) & _ngrams(reference, order)).total() for order in _ORDERS)
    longer = max(len(candidate), len(reference))
    return matches / sum(max(longer - order + 1, 0) for order in _ORDERS) if matches else 0.0


def rouge_n(candidate: Tokens, reference: Tokens, order: int) -> float:
    ours, theirs = _ngrams(candidate, order), _ngrams(reference, order)
    return _f1((ours & theirs).total(), ours.total(), theirs.total())


def rouge_l(candidate: Tokens, reference: Tokens) -> float:
    from rapidfuzz.distance import LCSseq

    numbers: dict[str, int] = {}
    first, second = ([numbers.setdefault(token, len(numbers)) for token in side] for side in (candidate, reference))
    return _f1(LCSseq.similarity(first, second), len(first), len(second))


def rouge_l_summary(candidate: Sequence[Tokens], reference: Sequence[Tokens]) -> float:
    """For each reference sentence, the union of its longest common subsequences with the candidate's sentences."""
    having: dict[str, set[int]] = defaultdict(set)
    for number, sentence in enumerate(candidate):
        for token in sentence:
            having[token].add(number)
    hits: Counter[str] = Counter()
    for sentence in reference:
        places: dict[str, int] = {}
        for index, token in enumerate(sentence):
            places[token] = places.get(token, 0) | 1 << index
        matched: set[int] = set()
        tried: set[int] = set()
        # Only a sentence that has a token which is still unmatched can add to the union. That spares most pairs.
        for index, token in enumerate(sentence):
            for number in having[token]:
                if index in matched:
                    break
                if number not in tried:
                    tried.add(number)
                    matched.update(_subsequence(candidate[number], sentence, places))
        hits.update(sentence[index] for index in matched)
    available = Counter(chain.from_iterable(candidate))
    return _f1((hits & available).total(), available.total(), sum(map(len, reference)))


def _subsequence(candidate: Tokens, reference: Tokens, places: dict[str, int]) -> list[int]:
    """The reference's part in a longest common subsequence. Of several, the one that other tools pick.

    A row of the usual table is one integer, whose clear bits are the columns where the length grows.
    """
    everything = (1 << len(reference)) - 1
    row, rows = everything, []
    for token in candidate:
        where = places.get(token, 0)
        row = ((row + (row & where)) | (row & ~where)) & everything
        rows.append((where, row))
    found, end = [], len(reference)
    for where, row in reversed(rows):
        # Columns are given up while that costs nothing, and no further than a match.
        end = ((where | ~row) & ((1 << end) - 1)).bit_length()
        if end and where >> (end - 1) & 1:
            end -= 1
            found.append(end)
    return found


def rouge_s(candidate: Tokens, reference: Tokens) -> float:
    """Over pairs of tokens in order, any distance apart."""
    shared = sorted(set(candidate) & set(reference))
    matches = 0
    for start in range(0, len(shared), _LANES):
        firsts = shared[start : start + _LANES]
        ours, theirs = (_pair_counts(side, firsts, shared) for side in (candidate, reference))
        matches += sum(map(min, ours, theirs))
    return _f1(matches, math.comb(len(candidate), 2), math.comb(len(reference), 2))


def _pair_counts(tokens: Tokens, firsts: Tokens, seconds: Tokens) -> Sequence[int]:
    """How often each of `firsts` comes before each of `seconds`. One big integer holds a 64-bit count for each."""
    units = {token: 1 << 64 * lane for lane, token in enumerate(firsts)}
    before, seen = dict.fromkeys(seconds, 0), 0
    for token in tokens:
        if token in before:
            before[token] += seen
            seen += units.get(token, 0)
    return array("Q", b"".join(counts.to_bytes(8 * len(firsts), byteorder) for counts in before.values()))
