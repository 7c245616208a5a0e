"""Compiles promptfoo's assertions to the evaluators that Python users import."""

from typed_evals.promptfoo.assertions.cells import parse_cell
from typed_evals.promptfoo.assertions.compiler import compile_test
from typed_evals.promptfoo.assertions.outcomes import NamedScore, assertion_counts, component_results, named_scores

__all__ = ["NamedScore", "assertion_counts", "compile_test", "component_results", "named_scores", "parse_cell"]
