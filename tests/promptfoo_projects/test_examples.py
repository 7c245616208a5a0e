"""The example projects, as `init` writes them."""

import json
import sys
from pathlib import Path

import pytest
from support.model_server import KEY, Reply

CASES = ["outage-review", "bakery-interview", "lift-meeting"]


@pytest.fixture
def evaluate(cli):
    def run(*flags):
        done = cli("eval", "--no-cache", "-o", "out.json", *flags)
        rows = json.loads(Path("out.json").read_text("utf-8"))["results"]["results"]
        return done.code, sorted(rows, key=lambda row: row["testIdx"])

    return run


@pytest.fixture
def example(cli, monkeypatch):
    def enter(name):
        assert cli("init", "--example", name).code == 0
        monkeypatch.chdir(name)

    monkeypatch.setattr(sys, "path", list(sys.path))
    yield enter
    for script in ("metrics", "reader"):
        sys.modules.pop(script, None)


@pytest.fixture
def transcripts(example):
    example("chinese-transcripts")
    return [read(f"transcripts/{name}.txt") for name in CASES]


@pytest.fixture
def relay(server, transcripts, monkeypatch):
    """Sets what the relay's model answers to a transcript, and what its judge says."""
    monkeypatch.setenv("RELAY_URL", f"{server.url}/relay/v1")
    monkeypatch.setenv("OPENAI_API_KEY", KEY)

    def behave(answer, score=0.9):
        verdict = {"reason": "要点齐全", "pass": True, "score": score}
        server.respond = lambda request: verdict if request.model == "gpt-4.1" else answer(request.prompt)

    return behave


def read(name):
    return Path(name).read_text("utf-8").strip()


def keep(share):
    """Each character has tags of its own, so that the markup is many times longer than the text."""

    def answer(transcript):
        text = "".join(transcript.split())
        return "\n".join(f'<p class="line">{character}</p>' for character in text[: round(len(text) * share)])

    return answer


def failed(row):
    return [each["assertion"]["metric"] for each in row["gradingResult"]["componentResults"] if not each["pass"]]


def test_the_transcripts_are_long_and_do_not_repeat_themselves(transcripts):
    for text in transcripts:
        assert len("".join(text.split())) >= 10_000
        assert len({text[n : n + 12] for n in range(len(text))}) > 0.98 * len(text)


def test_the_preview_shows_the_whole_few_shot_prompt(transcripts, evaluate):
    code, rows = evaluate("-c", "preview.yaml")
    files = ["prompts/system.md", "shots/library.txt", "shots/library.html", "shots/balcony.txt", "shots/balcony.html"]
    roles = ["system", "user", "assistant", "user", "assistant", "user"]
    assert code == 0
    for row, transcript in zip(rows, transcripts, strict=True):
        messages = [(each["role"], each["content"]) for each in json.loads(row["response"]["output"])]
        assert messages == list(zip(roles, [*map(read, files), transcript], strict=True))


def test_the_preview_notices_a_short_transcript(transcripts, evaluate):
    Path(f"transcripts/{CASES[1]}.txt").write_text(transcripts[1][:9000], "utf-8")
    code, rows = evaluate("-c", "preview.yaml")
    assert (code, list(map(failed, rows))) == (100, [[], ["long"], []])


@pytest.mark.parametrize("shot", ["library", "balcony"])
def test_the_examples_in_the_prompt_meet_the_metric(transcripts, shot):
    metrics = {}
    exec(read("metrics.py"), metrics)
    result = metrics["reduction"](read(f"shots/{shot}.html"), {"vars": {"transcript": read(f"shots/{shot}.txt")}})
    assert result["pass"], result["reason"]


def test_task_and_judge_use_the_relay_one_call_at_a_time(relay, server, transcripts, evaluate):
    relay(lambda transcript: Reply(keep(0.2)(transcript), delay=0.02))
    code, rows = evaluate()
    assert code == 0
    assert {(each.path, each.headers["authorization"]) for each in server.requests} == {
        ("/relay/v1/chat/completions", f"Bearer {KEY}")
    }
    assert (len(server.requests), server.most_in_flight) == (6, 1)
    for row, transcript in zip(rows, transcripts, strict=True):
        assert sorted(each.model for each in server.requests if transcript in each.text) == ["gpt-4.1", "gpt-4.1-mini"]
        original = len("".join(transcript.split()))
        lengths = {"original_characters": original, "shortened_characters": round(original * 0.2)}
        expected = {"complete": 1, "length": 1, "faithful": 0.9, "reduction": 0.8, **lengths}
        assert row["namedScores"] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("answer", "score", "failures"),
    [
        (keep(0.101), 0.7, []),
        (keep(0.299), 0.7, []),
        (keep(0.099), 0.9, ["length"]),
        (keep(0.301), 0.9, ["length"]),
        (lambda _: "<p></p>" * 300, 0.9, ["length"]),
        (keep(0.2), 0.69, ["faithful"]),
        (lambda transcript: Reply(keep(0.2)(transcript), finish_reason="length"), 0.9, ["complete"]),
    ],
)
def test_each_check_has_its_edge(relay, evaluate, answer, score, failures):
    relay(answer, score)
    code, rows = evaluate("--filter-first-n", "1")
    assert (code, failed(rows[0])) == (100 if failures else 0, failures)


def test_with_no_relay_named_nothing_is_sent(relay, server, cli, monkeypatch):
    monkeypatch.delenv("RELAY_URL")
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    done = cli("eval")
    assert (done.code, server.requests) == (1, [])
    assert "RELAY_URL" in done.err


def test_a_dry_run_calls_nothing(relay, server, cli):
    assert (cli("eval", "--dry-run").code, server.requests) == (0, [])


def test_access_roles_tells_silence_from_no(example, evaluate):
    example("access-roles")
    code, rows = evaluate()
    assert (code, [json.loads(row["response"]["output"])["can_edit"] for row in rows]) == (0, [False, True, None])
    code, rows = evaluate("-r", "file://reader.py:silence_means_no")
    assert (code, list(map(failed, rows))) == (100, [[], [], ["meaning"]])
