"""How many workers this machine carries. A container's limits count as the machine's."""

from pathlib import Path

import joblib
import psutil

_CGROUP_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))
_BYTES_PER_WORKER = 0.9e9  # with all the libraries imported, before it has any rows


def usable_cores() -> int:
    return joblib.cpu_count()


def usable_memory() -> int:
    limits = [
        text for file in _CGROUP_LIMITS if file.exists() and (text := file.read_text().strip()).isdecimal()
    ]
    return min([psutil.virtual_memory().total, *map(int, limits)])


def affordable_workers(table_bytes: float = 0, fit_bytes: float = 0) -> int:
    """One for each core, as far as the memory goes. The coordinator has a table, and they share one."""
    workers = (usable_memory() - 2 * table_bytes) / (_BYTES_PER_WORKER + fit_bytes)
    return max(1, min(usable_cores(), int(workers)))
