"""Runs the suites in a network namespace that has loopback alone. Needs Linux, and `uv` in this Python."""

import argparse
import compileall
import importlib
import os
import sys
import tempfile
from pathlib import Path

from harness import OURS, ROOT, Bench, install

SUITES = sorted(path.stem for path in (Path(__file__).parent / "suites").glob("[a-z]*.py"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"by default all: {', '.join(SUITES)}")
    parser.add_argument("--environments", type=Path, default=ROOT / ".benchmarks", help="where the peers are installed")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--only", default="", help="the races whose title holds this text")
    parser.add_argument("--offline", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    suites = [importlib.import_module(f"suites.{name}") for name in arguments.suites or SUITES]
    environments = arguments.environments.resolve()
    if not arguments.offline:
        for name in {OURS, *(peer for suite in suites for peer in getattr(suite, "PEERS", ()))}:
            install(environments, name)
        compileall.compile_dir(ROOT / "src", quiet=1)
        unshare = ["unshare", "--net", *(["--map-root-user"] if os.geteuid() else [])]
        again = [sys.executable, *sys.argv, "--offline"]
        os.execvp("unshare", [*unshare, "sh", "-c", 'ip link set lo up && exec "$@"', "sh", *again])
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        del os.environ[name]
    with tempfile.TemporaryDirectory() as scratch:
        for suite in suites:
            suite.run(Bench(environments, Path(scratch), arguments.rounds, arguments.only))


if __name__ == "__main__":
    main()
