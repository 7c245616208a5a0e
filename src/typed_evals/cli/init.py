"""`typed-evals init`: write a project that runs with no key. Each folder in `examples/` is one."""

import argparse
import shlex
import shutil
from pathlib import Path

from typed_evals.core.errors import SetupError, did_you_mean

_EXAMPLES = Path(__file__).with_name("examples")
_DEFAULT = "starter"


def _names() -> list[str]:
    return sorted(each.name for each in _EXAMPLES.iterdir() if (each / "README.md").is_file())


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", help="by default this one, or a new one that is named after the example")
    parser.add_argument("--example", metavar="NAME", help=f"one of: {', '.join(_names())}")
    parser.add_argument("--no-interactive", action="store_true", help=argparse.SUPPRESS)


def run(arguments: argparse.Namespace) -> int:
    name, names = arguments.example or _DEFAULT, _names()
    if name not in names:
        raise SetupError(f"There is no example {name!r}.{did_you_mean(name, names)} Choose from: {', '.join(names)}.")
    source, target = _EXAMPLES / name, Path(arguments.folder or arguments.example or ".")
    files = sorted(
        each.relative_to(source) for each in source.rglob("*") if each.is_file() and "__pycache__" not in each.parts
    )
    # A project that is already there keeps its own README.
    files = [each for each in files if each.name != "README.md" or not (target / each).exists()]
    if taken := [str(target / each) for each in files if (target / each).exists() or (target / each).is_symlink()]:
        raise SetupError(f"{', '.join(taken)} would be overwritten. Name another folder: typed-evals init FOLDER")
    for file in files:
        (target / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source / file, target / file)
        print(f"Wrote {target / file}")
    steps = [f"cd {shlex.quote(str(target))}"] * (target != Path()) + [_first_command(source / "README.md")]
    print("\nNext:\n  " + "\n  ".join(steps))
    return 0


def _first_command(readme: Path) -> str:
    """An example's README has its commands on lines that start with `$ `; the first needs no key."""
    return next(line.removeprefix("$ ") for line in readme.read_text("utf-8").splitlines() if line.startswith("$ "))
