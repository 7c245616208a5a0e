"""Each line of `typing_cases.py` that ends in `# rejected` must draw an error, and no other line may."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

CASES = Path(__file__).with_name("typing_cases.py")
EXAMPLE = Path(__file__).parents[2] / "examples" / "access_roles.py"
CHECKERS = {
    "mypy": ["--strict", "--follow-imports=silent"],
    "pyright": ["--pythonpath", sys.executable],
}


@pytest.mark.parametrize("checker", CHECKERS)
def test_type_checkers_accept_what_fits_and_reject_the_rest(checker):
    pytest.importorskip(checker)
    command = [sys.executable, "-m", checker, *CHECKERS[checker], CASES, EXAMPLE]
    output = subprocess.run(command, capture_output=True, text=True).stdout
    found = {(name, int(line)) for name, line in re.findall(r"(\w+\.py):(\d+)(?::\d+ -|:) error", output)}
    lines = enumerate(CASES.read_text().splitlines(), 1)
    assert found == {(CASES.name, number) for number, line in lines if line.endswith("# rejected")}, output
