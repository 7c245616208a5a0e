"""The viewer of stored runs, and what comes of the marks made in it."""

from typed_evals.viewer.marks import controls_from_marks

__all__ = ["controls_from_marks"]
