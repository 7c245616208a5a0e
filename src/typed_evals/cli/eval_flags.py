"""The flags of `typed-evals eval`. Those that promptfoo has are spelt as there."""

import argparse
from typing import Any

from typed_evals.cli.compare import add_gate_options

_NOT_SUPPORTED = ("--share", "--remote", "--suggest-prompts")


def _pair(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not (key and equals):
        raise argparse.ArgumentTypeError(f"expected key=value, not {text!r}")
    return key, value


class _Refused(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        parser.error(f"{self.option_strings[0]} needs promptfoo's cloud, and is not supported")


def add_sources(parser: argparse.ArgumentParser) -> None:
    """What `eval` and `validate` both take."""
    add = parser.add_argument
    add("file", nargs="?", metavar="FILE", help="a config or a dataset; by default promptfooconfig.yaml")
    add("-c", "--config", nargs="+", action="extend", default=[], metavar="FILE", help="configs, run together")
    add("--env-file", "--env-path", dest="env_path", action="append", metavar="FILE", help="by default .env")


def add_flags(parser: argparse.ArgumentParser) -> None:
    add_sources(parser)
    _add_config_flags(parser.add_argument_group("a promptfoo config").add_argument)
    _add_dataset_flags(parser.add_argument_group("a dataset").add_argument)
    _add_running_flags(parser.add_argument_group("running").add_argument)
    _add_filters(parser.add_argument_group("filters").add_argument)
    _add_output_flags(parser.add_argument_group("output").add_argument)
    gate: Any = parser.add_argument_group("the gate")
    gate.add_argument("--baseline", metavar="REPORT", help="fail only if worse than this saved report or stored run")
    gate.add_argument("--stop-when-decided", action="store_true", help="stop once the comparison is settled")
    gate.add_argument("--seed", type=int, metavar="N", help="the order of the cases, for --stop-when-decided")
    add_gate_options(gate)
    for flag in _NOT_SUPPORTED:
        parser.add_argument(flag, nargs="?", action=_Refused, help=argparse.SUPPRESS)
    for flag in ("--no-share", "--verbose"):
        parser.add_argument(flag, action="store_true", help=argparse.SUPPRESS)


def _add_config_flags(add: Any) -> None:
    many = {"nargs": "+", "action": "extend"}
    add("-p", "--prompts", **many, metavar="PROMPT", help="in place of the config's")
    add("-r", "--providers", **many, metavar="ID", help="in place of the config's; one that it has keeps its settings")
    add("-t", "--tests", "-v", "--vars", metavar="FILE", help="in place of the config's")
    add("-a", "--assertions", metavar="FILE", help="a list of assertions, for --model-outputs")
    add("--model-outputs", metavar="FILE", help="a JSON list of outputs to grade")
    add("--var", type=_pair, action="append", metavar="KEY=VALUE", help="a default for a variable")
    add("--prompt-prefix", metavar="TEXT", help="put before every prompt")
    add("--prompt-suffix", metavar="TEXT", help="put after every prompt")
    add("-x", "--extension", **many, metavar="HOOK", help="more hooks, as file://script:function")
    add("--delay", type=float, metavar="MS", help="wait after each call, and make one at a time")
    add("--safe-mode", action="store_const", const=True, help="refuse JavaScript that is written inline")
    add("-w", "--watch", action="store_true", help="run again whenever one of its files changes")


def _add_dataset_flags(add: Any) -> None:
    add("--task", action="append", metavar="MODULE:FUNCTION", help="repeat it for variants; NAME= before it names one")
    add("--parse", metavar="MODULE:FUNCTION", help="reads what the task returns into the output")
    add("--evaluator", action="append", default=[], metavar="MODULE:NAME", help="one of yours that the file names")
    add("--stream", action="store_true", help="read JSON Lines case by case, for a file too large to hold")


def _add_running_flags(add: Any) -> None:
    add("-j", "--max-concurrency", type=int, metavar="N", help="by default 4 for a config and 8 for a dataset")
    add("--repeat", type=int, metavar="N", help="run each case this many times")
    add("--grader", "--judge", metavar="ID", help="the judge, where a check names none")
    add("--timeout", type=float, metavar="SECONDS", help="for each call of the task; by default 600")
    add("--cache", action=argparse.BooleanOptionalAction, help="reuse models' replies; the default for a config")
    add("--budget-usd", type=float, metavar="DOLLARS", help="stop before spending more, on tasks and judges together")
    add("--budget-tokens", type=int, metavar="N", help="the same, in tokens")
    add("--budget-calls", type=int, metavar="N", help="the same, in requests")
    add("--dry-run", action="store_true", help="show the prompts, the number of calls and their cost, and stop")
    add("--resume", nargs="?", const="latest", metavar="RUN", help="go on with a stored run; by default the latest")
    add("--retry-errors", action="store_true", help="resume, and run again what ended in an error")
    add("--force-resume", action="store_true", help="resume although the task has changed")


def _add_filters(add: Any) -> None:
    add("-n", "--filter-first-n", type=int, metavar="N", help="the first N tests")
    add("--filter-pattern", metavar="REGEX", help="tests whose description, or cases whose name, it matches")
    add("--filter-range", metavar="START:END", help="by position from 0, without END")
    add("--filter-metadata", action="append", metavar="KEY=VALUE", help="commas mean or; repeating it means and")
    add("--filter-sample", type=int, metavar="N", help="N tests at random")
    add("--filter-sample-seed", type=int, metavar="SEED", help="makes the sample repeatable")
    add("--filter-failing", metavar="RUN", help="what did not pass in a results file, a report or a stored run")
    add("--filter-failing-only", metavar="RUN", help="the same, without errors")
    add("--filter-errors-only", metavar="RUN", help="the same, only errors")
    add("--filter-prompts", metavar="REGEX", help="prompts whose id or label it matches")
    add("--filter-providers", "--filter-targets", metavar="REGEX", help="providers whose id or label it matches")


def _add_output_flags(add: Any) -> None:
    add("-o", "--output", nargs="+", action="extend", metavar="FILE", help="the suffix names the format")
    add("--save", metavar="FILE", help="write the report, for --baseline, compare and EvaluationReport.load")
    add("--description", metavar="TEXT", help="the name of this run")
    add("--tag", dest="tags", type=_pair, action="append", metavar="KEY=VALUE", help="kept with the run")
    add("--table", action=argparse.BooleanOptionalAction, help="print the grid; the default for a config")
    add("--table-cell-max-length", type=int, metavar="N", help="by default 250")
    add("--no-progress-bar", dest="progress_bar", action="store_const", const=False, help="show no progress")
    add("--no-write", dest="write", action="store_const", const=False, help="keep the run out of the store")
    add("--store", metavar="FOLDER", help="the run store; by default .typed_evals")
