"""`eval --watch`: run again whenever a file of the config changes."""

import argparse
import subprocess
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from typed_evals.cli.jobs import sources_of
from typed_evals.core.errors import SetupError
from typed_evals.promptfoo.config import find_configs
from typed_evals.promptfoo.settings import Settings
from typed_evals.promptfoo.suite import Suite

_PAUSE = 0.3


def watch(arguments: argparse.Namespace, flags: Settings) -> NoReturn:
    """Each run has a process of its own, since a script is loaded once in a process. Ctrl-C ends it."""
    if arguments.task:
        raise SetupError("--watch is for a promptfoo config, and cannot go with --task.")
    command = [sys.executable, "-m", "typed_evals", *(each for each in sys.argv[1:] if each not in ("-w", "--watch"))]
    files = set(find_configs(sources_of(arguments), Path.cwd()))
    while True:
        with suppress(SetupError):  # The run says what is wrong, and the files that were known are still watched.
            files |= Suite(sources_of(arguments), flags, runs_code=False).config.project.files
        before = _times(files)
        subprocess.run(command)
        print(f"Watching {len(files)} files for changes. Ctrl-C stops.", flush=True)
        while _times(files) == before:
            time.sleep(_PAUSE)


def _times(files: Iterable[Path]) -> dict[Path, int]:
    times = {}
    for file in files:
        with suppress(OSError):
            times[file] = file.stat().st_mtime_ns
    return times
