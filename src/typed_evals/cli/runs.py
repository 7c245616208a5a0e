"""`typed-evals runs`: list, show, export and prune what the run store holds."""

import argparse
import sys
from datetime import UTC, datetime, timedelta

from typed_evals.core.errors import SetupError
from typed_evals.core.records import RunInfo
from typed_evals.core.values import clip
from typed_evals.render.terminal import aligned, show
from typed_evals.report import EvaluationReport
from typed_evals.store.runs import RunStore

_RUN = "a run's id, or its start or end; by default the latest"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(action=_list, store=None, limit=20)
    actions = parser.add_subparsers(metavar="ACTION")
    listing = actions.add_parser("list", help="the stored runs, newest first (the default)")
    listing.add_argument("-n", "--limit", type=_whole_number, default=20, help="how many; 0 for all")
    showing = actions.add_parser("show", help="print a run's report")
    showing.add_argument("run", nargs="?", default="latest", help=_RUN)
    showing.add_argument("--all", action="store_true", help="every result, those that passed too")
    exporting = actions.add_parser("export", help="write a run to files")
    exporting.add_argument("run", nargs="?", default="latest", help=_RUN)
    exporting.add_argument("-o", "--output", action="append", required=True, help="the suffix names the format")
    pruning = actions.add_parser("prune", help="delete runs, once you have agreed")
    pruning.add_argument("runs", nargs="*", metavar="RUN", help="the runs to delete")
    pruning.add_argument("--keep", type=_whole_number, metavar="N", help="delete all but each dataset's newest N")
    pruning.add_argument("--older-than", type=_whole_number, metavar="DAYS", help="delete only runs older than this")
    pruning.add_argument("-y", "--yes", action="store_true", help="do not ask")
    for each, action in ((listing, _list), (showing, _show), (exporting, _export), (pruning, _prune)):
        each.set_defaults(action=action)
    for each in (parser, listing, showing, exporting, pruning):
        each.add_argument("--store", default=argparse.SUPPRESS, metavar="FOLDER", help="by default .typed_evals")


def run(arguments: argparse.Namespace) -> int:
    arguments.action(arguments)
    return 0


def _whole_number(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"expected a whole number from 0 up, not {text!r}")
    return int(text)


def _list(arguments: argparse.Namespace) -> None:
    store = RunStore(arguments.store)
    runs = store.runs()
    shown = runs[: arguments.limit or None]
    _print_table(store, shown)
    if len(shown) < len(runs):
        print(f"{len(runs) - len(shown)} older runs are not shown. `typed-evals runs list -n 0` shows all.")


def _print_table(store: RunStore, runs: list[RunInfo]) -> None:
    rows = [["run", "dataset", "name", "passed", "failed", "errors", "total", "state"]]
    for info in runs:
        counts = store.counts(info.run_id)
        numbers = (counts["passed"], counts["failed"], counts["error"], max(info.planned or 0, counts.total()))
        state = "finished" if info.finished else f"stopped: {info.stop_reason}" if info.stop_reason else "unfinished"
        rows.append(
            [info.run_id, clip(info.dataset_name, 30), clip(info.name, 30), *map(str, numbers), clip(state, 40)]
        )
    show((line, "" if number else "bold") for number, line in enumerate(aligned(rows)))


def _show(arguments: argparse.Namespace) -> None:
    report = EvaluationReport.from_store(arguments.run, arguments.store)
    report.print(limit=None if arguments.all else 20, include_passed=arguments.all)


def _export(arguments: argparse.Namespace) -> None:
    report = EvaluationReport.from_store(arguments.run, arguments.store)
    for path in arguments.output:
        report.export(path)


def _prune(arguments: argparse.Namespace) -> None:
    if not arguments.runs and arguments.keep is None and arguments.older_than is None:
        raise SetupError("Say what to delete: runs by id, --keep N or --older-than DAYS.")
    store = RunStore(arguments.store)
    doomed = store.runs()
    if arguments.keep is not None:
        doomed = _beyond_newest(doomed, arguments.keep)
    if arguments.older_than is not None:
        age = timedelta(days=min(arguments.older_than, timedelta.max.days))
        doomed = [info for info in doomed if datetime.now(UTC) - datetime.fromisoformat(info.started_at) > age]
    if named := {store.info(each).run_id for each in arguments.runs}:
        doomed = [info for info in doomed if info.run_id in named]
    if not doomed:
        print("Nothing to delete.")
        return
    _print_table(store, doomed)
    if not (arguments.yes or (sys.stdin.isatty() and input("Delete these runs? [y/N] ").lower() in ("y", "yes"))):
        raise SetupError("Nothing was deleted. Add --yes to delete these runs without being asked.")
    store.delete(info.run_id for info in doomed)
    print(f"Deleted {len(doomed)}.")


def _beyond_newest(runs: list[RunInfo], keep: int) -> list[RunInfo]:
    by_dataset: dict[str, list[RunInfo]] = {}
    for info in runs:
        by_dataset.setdefault(info.dataset_name, []).append(info)
    return [info for each in by_dataset.values() for info in each[keep:]]
