"""Refuses an expansion that would not fit in memory, before any of it is made."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from heri_spec.errors import HeriError

CGROUP_ROOT = Path("/sys/fs/cgroup")
OWN_CGROUPS = Path("/proc/self/cgroup")
# By controller (none in cgroup v2): the limit's file, the usage's, and the reclaimable cache.
CGROUP_NAMES = {
    "": ("memory.max", "memory.current", ("active_file", "inactive_file")),
    "memory": (
        "memory.limit_in_bytes",
        "memory.usage_in_bytes",
        ("total_active_file", "total_inactive_file"),
    ),
}
# Asking the system takes longer than making anything this small.
ALWAYS_FITS = 32 << 20
INSTEAD_OF_EXPANDING = (
    "Work on the graph unexpanded (graph @ x, degree, neighbors), stream it with edges(), "
    "or expand a subgraph(rows)."
)


def require_memory(size: int, what: str, instead: str = INSTEAD_OF_EXPANDING) -> None:
    """Raise a HeriError unless `size` more bytes fit. `what` begins its message."""
    if size > ALWAYS_FITS and size > (available := _available()):
        raise HeriError(
            f"{what} would take {size / 1e9:,.2f} GB, and {available / 1e9:,.2f} GB of memory is "
            f"available. {instead}"
        )


def _available() -> int:
    import psutil

    room = [psutil.virtual_memory().available, *_room_in_containers()]
    if hasattr(psutil, "RLIMIT_AS"):  # ulimit -v, which cluster schedulers set
        process = psutil.Process()
        limit, _ = process.rlimit(psutil.RLIMIT_AS)
        if limit != psutil.RLIM_INFINITY:
            room.append(limit - process.memory_info().vms)
    return max(0, min(room))


def _room_in_containers() -> Iterator[int]:
    """What is left under the limit of this process's control group and of each one above it."""
    for line in OWN_CGROUPS.read_text().splitlines() if OWN_CGROUPS.exists() else []:
        _, controller, path = line.split(":", 2)
        if controller not in CGROUP_NAMES:
            continue
        limit, usage, caches = CGROUP_NAMES[controller]
        own = Path(path.lstrip("/"))
        for group in (own, *own.parents):
            folder = CGROUP_ROOT / controller / group
            with suppress(OSError, ValueError):  # No such group here, or the limit is "max".
                room = int((folder / limit).read_text()) - int((folder / usage).read_text())
                stats = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                yield room + sum(int(stats.get(name, 0)) for name in caches)
