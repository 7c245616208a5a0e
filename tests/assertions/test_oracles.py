"""The scores and patterns that we compute ourselves, against the tools that define them."""

import itertools
import json
import random
import shutil
import subprocess
from collections import Counter

import pytest

from typed_evals.core.errors import SetupError
from typed_evals.evaluators import Bleu, EvaluatorContext, Gleu, Regex, Rouge

WORDS = 'the cat The dog sat on a mat, mat. isn\'t 3.5 1,000 well-known (see) "hi" e.g. ok! 5-6 &amp; x.. $5 end.\n'


def score(evaluator, output):
    return evaluator.evaluate(EvaluatorContext("case", None, output)).score


def samples(words, joiner=" "):
    chance = random.Random(1)
    for _ in range(300):
        output, *references = (joiner.join(chance.choices(words, k=chance.randint(1, 14))) for _ in range(3))
        yield output, references[: chance.randint(1, 2)]


@pytest.mark.parametrize(
    ("words", "joiner", "tokenize"), [(WORDS.split(" "), " ", "13a"), ("今天北京的气非常好", "", "zh")]
)
def test_bleu_is_sacrebleus(words, joiner, tokenize):
    sacrebleu = pytest.importorskip("sacrebleu")
    for output, references in samples(words, joiner):
        theirs = sacrebleu.sentence_bleu(output, references, tokenize=tokenize).score / 100
        assert score(Bleu(references), output) == pytest.approx(theirs)


def test_rouge_is_rouge_scores():
    scorer = pytest.importorskip("rouge_score.rouge_scorer").RougeScorer(["rouge1", "rouge2", "rougeL", "rougeLsum"])
    for output, references in samples(WORDS.split(" ")):
        for variant, theirs in scorer.score_multi(references, output).items():
            assert score(Rouge(references, variant=variant), output) == pytest.approx(theirs.fmeasure)


def test_gleu_is_nltks():
    gleu = pytest.importorskip("nltk.translate.gleu_score").sentence_gleu
    for output, references in samples("abcde"):
        theirs = gleu([each.split() for each in references], output.split())
        assert score(Gleu(references), output) == pytest.approx(theirs)


def test_rouge_s_counts_every_pair():
    many = [f"w{number}" for number in range(530)]
    for output, (reference, *_) in [*samples("abcde"), (" ".join(many), [" ".join(many[100:] + many[:100])])]:
        ours, theirs = (Counter(itertools.combinations(each.split(), 2)) for each in (output, reference))
        expected = 2 * (ours & theirs).total() / max(ours.total() + theirs.total(), 1)
        assert score(Rouge(reference, variant="rougeS"), output) == pytest.approx(expected)


@pytest.mark.skipif(not shutil.which("node"), reason="needs node")
def test_javascript_patterns_match_as_in_node():
    pieces = (
        r"a b A 1 . ^ $ * + ? *? {2} {1,} {,2} { } | ( ) ( ) (?: (?= (?! \1 \2 [ ] [ ] [^ - \d \D \w \W \s \S \b \B \n "
        r"\. \- \x41 \u0041 \cJ \0 é 中 \uD83D \\ && [:alpha:] \e \8"
    ).split()
    chance = random.Random(2)
    texts = ["".join(chance.choices("aabA1 \n-.é中😀{},\r\xa0_\\&", k=chance.randint(0, 5))) for _ in range(25)]
    patterns = ["".join(chance.choices(pieces, k=chance.randint(1, 6))) for _ in range(1500)]
    program = """const [patterns, texts] = JSON.parse(require('fs').readFileSync(0, 'utf8'));
        const test = (p) => { try { return texts.map((t) => new RegExp(p).test(t)) } catch { return null } };
        console.log(JSON.stringify(patterns.map(test)))"""
    done = subprocess.run(["node", "-e", program], input=json.dumps([patterns, texts]).encode(), capture_output=True)
    for pattern, theirs in zip(patterns, json.loads(done.stdout), strict=True):
        try:
            check = Regex(pattern, syntax="javascript")
            ours = [check.evaluate(EvaluatorContext("case", None, text)) is True for text in texts]
        except SetupError:
            ours = None
        assert ours == theirs, pattern
