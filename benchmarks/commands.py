"""The commands that validate, as whole processes on the demo city, beside an earlier release.

python -m benchmarks.commands CLONE    (a clone of this repository at that release)
"""

import os
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.timing import HEADER, report, seconds

COMMANDS = ("demo --out city --overwrite", "validate city", "report city --overwrite")
TURNS = 7


def runner(clone: Path, scratch: str) -> Callable[[str], None]:
    """Each release reads a city that it wrote, and runs from compiled files, as if installed."""
    packages = (str(clone.resolve() / folder) for folder in ("", "spec", "validation", "builders"))
    env = os.environ | {
        "PYTHONPATH": os.pathsep.join(packages),
        "PYTHONDONTWRITEBYTECODE": "",
        "PYTHONPYCACHEPREFIX": str(Path(scratch, "compiled")),
    }

    def run(command: str) -> None:
        words = [sys.executable, "-m", "heri_datasets", *command.split()]
        subprocess.run(words, cwd=scratch, env=env, check=True, capture_output=True)

    return run


if __name__ == "__main__":
    print(HEADER)
    with TemporaryDirectory() as here, TemporaryDirectory() as there:
        releases = runner(Path(__file__).parents[1], here), runner(Path(sys.argv[1]), there)
        for command in COMMANDS:
            # In turns, so that a busy moment slows both. The first turn compiles.
            turns = [
                [seconds(partial(run, command), 1, warm_up=False) for run in releases]
                for _ in range(1 + TURNS)
            ]
            now, before = map(median, zip(*turns[1:], strict=True))
            report(f"`heri {command.split()[0]}`, beside the earlier release", now, before, 2)
