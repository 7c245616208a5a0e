"""Digests of tasks and evaluators that change when their behaviour may have, and not when they merely move."""

from typed_evals.core.fingerprint.content import content_fingerprint
from typed_evals.core.fingerprint.walk import fingerprint, fingerprint_in_memory, fingerprint_parts

__all__ = ["content_fingerprint", "fingerprint", "fingerprint_in_memory", "fingerprint_parts"]
