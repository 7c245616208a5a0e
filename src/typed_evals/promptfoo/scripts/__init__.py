"""Runs the Python, JavaScript and Ruby of a promptfoo project."""

from typed_evals.promptfoo.scripts.loading import inline_script, is_script_reference, load_script, load_transform
from typed_evals.promptfoo.scripts.script import Script, ScriptError

__all__ = ["Script", "ScriptError", "inline_script", "is_script_reference", "load_script", "load_transform"]
