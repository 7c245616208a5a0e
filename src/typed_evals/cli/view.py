"""`typed-evals view`: browse the stored runs, or write the marks made there as controls."""

import argparse
import sys
import threading
import webbrowser
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlencode

from typed_evals.core.errors import SetupError
from typed_evals.store.runs import RunStore


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", nargs="?", help="a run to open: its id, the start or end of that, or `latest`")
    parser.add_argument("--baseline", metavar="RUN", help="a stored run to compare it with")
    parser.add_argument("--store", metavar="FOLDER", help="by default .typed_evals")
    parser.add_argument("-p", "--port", type=int, help="by default 15600, or any free port if that is taken")
    parser.add_argument("-n", "--no-open", "--no", dest="open", action="store_false", help="do not open a browser")
    parser.add_argument("-y", "--yes", dest="open", action="store_true", help="open one, even from a script")
    parser.add_argument("--export-controls", metavar="FILE", help="write the marked outputs to a new dataset file")
    parser.set_defaults(open=None)


def run(arguments: argparse.Namespace) -> int:
    if arguments.export_controls:
        return _export_controls(arguments)
    from typed_evals.viewer.server import Viewer

    store = RunStore(arguments.store)
    wanted = {"run": arguments.run or (arguments.baseline and "latest"), "baseline": arguments.baseline}
    place = urlencode({name: store.info(run).run_id for name, run in wanted.items() if run})
    viewer = Viewer(store, arguments.port)
    url = viewer.url + (place and f"#{place}")
    with suppress(KeyboardInterrupt):
        print(f"The viewer is at {url}\nPress Ctrl-C to stop it.", flush=True)
        if sys.stdout.isatty() if arguments.open is None else arguments.open:
            # Some browsers return only when they are closed.
            threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
        viewer.serve()
    return 0


def _export_controls(arguments: argparse.Namespace) -> int:
    from typed_evals.viewer import controls_from_marks

    path = Path(arguments.export_controls)
    if path.exists():
        raise SetupError(f"{path} exists, and would lose its own cases. Name a new file.")
    dataset = controls_from_marks(arguments.run, arguments.store)
    dataset.to_file(path, schema_path=None)
    print(f"Wrote {sum(len(case.controls) for case in dataset.cases):,} controls to {path}")
    return 0
