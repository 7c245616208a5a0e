"""Times whole processes beside the peers, each in an environment of its own."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
OURS = "typed-evals"
# Logfire is in none of them: merely installed, it adds a quarter of a second to any program with a pydantic model.
PACKAGES = {
    OURS: ["--editable", f"{ROOT}[xlsx]", "pytest"],
    "pydantic-evals": ["pydantic-evals", "pydantic-ai-slim[openai]"],
    "deepeval": ["deepeval", "openai"],
}
QUIET = {
    "DEEPEVAL_TELEMETRY_OPT_OUT": "1",
    "DEEPEVAL_UPDATE_WARNING_OPT_IN": "0",
    "PROMPTFOO_DISABLE_TELEMETRY": "1",
    "PROMPTFOO_DISABLE_UPDATE": "1",
    "PROMPTFOO_DISABLE_SHARING": "1",
}


@dataclass
class Command:
    arguments: Sequence[str | Path]
    folder: Path | None = None
    """By default a new, empty one for each round, so that no store or cache is warm."""
    env: Mapping[str, str] = field(default_factory=dict)
    exit_codes: Sequence[int] = (0,)
    prints: str = ""
    """Text that its output must hold, as proof that it did the work."""
    rounds: int | None = None
    """At most this many, for a slow one."""


@dataclass
class Timing:
    seconds: float
    cpu_seconds: float
    megabytes: float
    output: str


def install(environments: Path, name: str) -> None:
    """Needs the network, so it is done before the timings begin."""
    folder = environments / name
    if (folder / "installed").exists() and name != OURS:
        return
    if name == "promptfoo":
        subprocess.run(["npm", "install", "--silent", "--prefix", folder, "promptfoo"], check=True)
    else:
        uv = [sys.executable, "-m", "uv", "--quiet"]
        subprocess.run([*uv, "venv", "--allow-existing", "--python", sys.executable, folder], check=True)
        subprocess.run([*uv, "pip", "install", "--compile-bytecode", "--python", folder, *PACKAGES[name]], check=True)
    (folder / "installed").touch()


class Bench:
    """What a suite's `run(bench)` is given. A suite names the peers that it uses in `PEERS`."""

    def __init__(self, environments: Path, scratch: Path, rounds: int, only: str = "") -> None:
        self._environments, self._scratch, self._only = environments, scratch, only
        self.rounds = rounds
        self.python = self.program(OURS, "python")
        self.typed_evals = self.program(OURS, "typed-evals")
        self.promptfoo = environments / "promptfoo" / "node_modules" / ".bin" / "promptfoo"

    def program(self, environment: str, name: str = "python") -> Path:
        return self._environments / environment / "bin" / name

    def folder(self, files: Mapping[str, str] | None = None) -> Path:
        """A new folder, holding these files."""
        folder = Path(tempfile.mkdtemp(dir=self._scratch))
        for name, text in (files or {}).items():
            (folder / name).write_text(text, encoding="utf-8")
        return folder

    def wants(self, title: str) -> bool:
        return self._only in title

    def time(self, command: Command) -> Timing:
        """One round."""
        folder = command.folder or self.folder()
        env = {**os.environ, **QUIET, "PROMPTFOO_CONFIG_DIR": str(self.folder()), **command.env}
        with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as log:
            started = time.perf_counter()
            process = subprocess.Popen(
                command.arguments, cwd=folder, env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - started
            process.returncode = os.waitstatus_to_exitcode(status)
            log.seek(0)
            output = log.read()
        if process.returncode not in command.exit_codes or command.prints not in output:
            raise RuntimeError(f"{command.arguments} exited with {process.returncode}:\n{output[-3000:]}")
        return Timing(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, output)

    def race(self, title: str, commands: Mapping[str, Command], goal: str = "") -> dict[str, Timing]:
        """Take turns, and print each command's median, with the ratio of the first to the fastest of the others."""
        if not self.wants(title):
            return {}
        timings: dict[str, list[Timing]] = {name: [] for name in commands}
        for number in range(self.rounds):
            for name, command in commands.items():
                if number < (command.rounds or self.rounds):
                    timings[name].append(self.time(command))
        medians = {name: _median(each) for name, each in timings.items()}
        first, *others = medians.values()
        figures = (
            f"{name} {t.seconds:.2f} s ({t.cpu_seconds:.2f} CPU, {t.megabytes:.0f} MB)" for name, t in medians.items()
        )
        ratio = f"; {min(each.seconds for each in others) / first.seconds:.1f}x" if others else ""
        self.note(title, "; ".join(figures) + ratio + (f" (goal {goal})" if goal else ""))
        return medians

    def note(self, title: str, text: str) -> None:
        print(f"{title}: {text}", flush=True)


def _median(timings: list[Timing]) -> Timing:
    middle = statistics.median_low(each.seconds for each in timings)
    return next(each for each in timings if each.seconds == middle)
