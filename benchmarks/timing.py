"""Times the package beside a peer in one run, and prints the ratio as a Markdown table row."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable

HEADER = "| Task | heri-datasets | Peer | Ratio | Target |\n|---|---|---|---|---|"


def seconds(task: Callable[[], object], repeats: int = 7, warm_up: bool = True) -> float:
    """The median time of a task."""
    if warm_up:
        task()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        task()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def process(*arguments: object) -> tuple[float, float]:
    """The seconds and the peak MB of a Python process. Its peak starts from this one's size."""
    start = time.perf_counter()
    command = [sys.executable, *map(str, arguments)]
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def heri(*arguments: object) -> tuple[float, float]:
    return process("-m", "heri_datasets", *arguments)


def readable(duration: float) -> str:
    return f"{duration:.3g} s" if duration >= 1 else f"{duration * 1000:.3g} ms"


def report(task: str, ours: float, peer: float, target: float | None = None) -> None:
    goal = f"{target:g}x" if target else ""
    row = [task, readable(ours), readable(peer), f"{peer / ours:.1f}x", goal]
    print(f"| {' | '.join(row)} |", flush=True)
