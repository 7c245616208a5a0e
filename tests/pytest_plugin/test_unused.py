from pathlib import Path


def test_an_unrelated_project_is_left_alone(suite):
    Path("no_sockets.py").write_text(
        "import socket\ndef refuse(*_):\n    raise OSError('a socket')\nsocket.socket.connect = refuse\n"
    )
    suite.write(
        """
        import sys
        import pytest

        @pytest.mark.eval("a marker of this project's own")
        def test_nothing_is_loaded():
            ours = {name for name in sys.modules if name.startswith("typed_evals")}
            assert ours == {"typed_evals", "typed_evals.pytest_plugin", "typed_evals.testing"}
            heavy = {"pydantic", "msgspec", "anyio", "httpx", "rich", "yaml", "sqlite3", "opentelemetry", "logfire"}
            assert not heavy & sys.modules.keys()
        """,
        prelude="",
    )
    before = set(Path().iterdir())
    run = suite.run_apart("-p", "no_sockets", "-p", "no:cacheprovider", "-W", "error", "--strict-markers")
    assert run.code == 0, run.out
    assert "typed-evals" not in run.out
    assert set(Path().iterdir()) - before <= {Path("__pycache__")}
