"""The `typed-evals` command. Only the subcommand that is used gets imported."""

import argparse
import gc
import importlib
import io
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from typed_evals.core.errors import TypedEvalsError
from typed_evals.core.secrets import scrub
from typed_evals.core.values import printable

COULD_NOT_START, INTERRUPTED = 1, 130

COMMANDS = {
    "init": "write a project that runs with no key",
    "eval": "run a promptfoo config, or a dataset file with --task",
    "validate": "check a config or dataset, without running any of its code",
    "compare": "compare a run with a baseline, and gate on the result",
    "view": "browse the stored runs",
    "runs": "list, show, export and prune the stored runs",
}


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(COULD_NOT_START, f"{self.prog}: error: {printable(message)}\nSee `{self.prog} --help`.\n")


def _parser(argv: Sequence[str]) -> Parser:
    parser = Parser(prog="typed-evals", description="Typed regression tests for LLM applications.")
    parser.add_argument("-V", "--version", action="store_true", help="show the version")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary.capitalize() + ".", allow_abbrev=False)
        if argv and argv[0] == name:
            module = importlib.import_module(f"typed_evals.cli.{name}")
            module.configure(command)
            command.set_defaults(run_command=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    gc.set_threshold(20_000)  # Nearly all that a command makes is kept, so frequent collections find nothing.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return _dispatch(argv)
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        # The reader has gone, as `head` does. Python would complain when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return COULD_NOT_START
    except (TypedEvalsError, OSError) as error:
        message = "\n".join([str(error), *getattr(error, "__notes__", ())])
        print(f"error: {printable(scrub(message))}", file=sys.stderr)
        return COULD_NOT_START


def _dispatch(argv: Sequence[str]) -> int:
    parser = _parser(argv)
    arguments = parser.parse_args(argv)
    if hasattr(arguments, "run_command"):
        code: int = arguments.run_command(arguments)
        return code
    if arguments.version:
        from importlib.metadata import version

        print(f"typed-evals {version('typed-evals')}")
        return 0
    parser.print_help()
    return COULD_NOT_START
