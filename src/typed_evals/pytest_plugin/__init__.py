"""The pytest plugin's entry point. Without a bytecode cache pytest compiles it in every session, so keep it short."""

import pytest


def pytest_addoption(pluginmanager: pytest.PytestPluginManager) -> None:
    # pytest would rewrite the asserts of our whole package, and so compile each module again in place of loading it.
    marked: set[str] = getattr(pluginmanager.rewrite_hook, "_must_rewrite", set())
    marked -= {"typed_evals", __name__}

    from typed_evals.pytest_plugin import lookout

    pluginmanager.register(lookout)
