"""The CPU quota of a container."""

import math
import os


def _words(*path: str) -> list[str]:
    try:
        with open(os.path.join(*path), errors="surrogateescape") as file:
            return file.read().split()
    except OSError:
        return []


def cpu_quota(root: str = "/") -> int | None:
    """The cores, rounded up, that the tightest cgroup over this process allows."""
    quotas = []
    for line in _words(root, "proc/self/cgroup"):
        controllers, _, group = line.partition(":")[2].partition(":")
        if controllers and "cpu" not in controllers.split(","):
            continue
        names = group.split("/")
        # A container may see its own group as the root, so every level is a candidate.
        for depth in range(len(names)):
            folder = os.path.join(root, "sys/fs/cgroup", controllers and "cpu", *names[: depth + 1])
            words = _words(folder, "cpu.max") or (
                _words(folder, "cpu.cfs_quota_us") + _words(folder, "cpu.cfs_period_us")
            )
            if len(words) == 2 and words[0].isdigit():
                quotas.append(math.ceil(int(words[0]) / int(words[1])))
    return min(quotas, default=None)
