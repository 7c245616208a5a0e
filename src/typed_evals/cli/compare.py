"""`typed-evals compare`: a run against a baseline, or its variants against each other."""

import argparse
from typing import Any

from typed_evals.core.atomic import atomic_write
from typed_evals.core.errors import SetupError
from typed_evals.gate import GateResult, check_gate, check_variants
from typed_evals.report import EvaluationReport, as_report


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "reports",
        nargs="+",
        metavar="REPORT",
        help="the baseline, then the new run: each a saved report, a run's id or `latest`",
    )
    parser.add_argument("--baseline", metavar="REPORT", help="the baseline, if only the new run is named above")
    parser.add_argument("--against", metavar="VARIANT", help="with no baseline, the variant that the others must match")
    parser.add_argument("--store", metavar="FOLDER", help="the run store in which ids are looked up")
    add_gate_options(parser)


def add_gate_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--strict", action="store_true", help="fail if any case regressed")
    parser.add_argument("--min-pass-rate", type=float, metavar="RATE", help="fail below this pass rate, from 0 to 1")
    parser.add_argument("--cluster-by", metavar="KEY", help="take cases that share this metadata key as one cluster")
    parser.add_argument("--markdown", metavar="FILE", help="write a summary for a pull request to this file")


def run(arguments: argparse.Namespace) -> int:
    sources = [*filter(None, [arguments.baseline]), *arguments.reports]
    if len(sources) > 2:
        raise SetupError("Name one baseline and one new run: typed-evals compare BASELINE NEW")
    if len(sources) == 2 and arguments.against:
        raise SetupError("--against compares the variants of one report. Leave it out, or the baseline.")
    *baseline, report = (as_report(source, arguments.store) for source in sources)
    if baseline:
        return apply_gate(report, baseline[0], arguments)
    return _finish(check_variants(report, arguments.against, **_gate_options(arguments)), arguments)


def apply_gate(
    report: EvaluationReport, baseline: EvaluationReport | None, arguments: argparse.Namespace, *, pools: bool = False
) -> int:
    """Print the comparison and the decision, write the Markdown if asked, and give the exit code."""
    return _finish(check_gate(report, baseline, pool_variants=pools, **_gate_options(arguments)), arguments)


def _gate_options(arguments: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(arguments, name) for name in ("min_pass_rate", "strict", "cluster_by")}


def _finish(gate: GateResult, arguments: argparse.Namespace) -> int:
    gate.print()
    if arguments.markdown:
        try:
            with atomic_write(arguments.markdown) as stream:
                stream.write(gate.to_markdown().encode())
        except OSError as error:
            raise SetupError(f"{arguments.markdown} cannot be written: {error.strerror or error}.") from error
    return gate.exit_code
