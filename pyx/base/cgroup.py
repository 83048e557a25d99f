"""The CPU quota of a container."""

import math
import os


def _text(*path: str) -> str:
    try:
        with open(os.path.join(*path), errors="surrogateescape") as file:
            return file.read()
    except OSError:
        return ""


def _quota(folder: str) -> int | None:
    words = _text(folder, "cpu.max").split() or [
        _text(folder, f"cpu.cfs_{name}_us").strip() for name in ("quota", "period")
    ]
    if len(words) == 2 and all(word.isdigit() for word in words):
        return math.ceil(int(words[0]) / int(words[1]))
    return None


def cpu_quota(root: str = "/") -> int | None:
    """The cores, rounded up, that the tightest cgroup over this process allows."""
    folders = []
    for line in _text(root, "proc/self/cgroup").splitlines():
        controllers, _, group = line.partition(":")[2].partition(":")
        if controllers and "cpu" not in controllers.split(","):
            continue
        names = [name for name in group.split("/") if name]
        for mount in ("cpu", "cpu,cpuacct", "cpuacct,cpu") if controllers else ("",):
            top = os.path.join(root, "sys/fs/cgroup", mount)
            # A container sees some group on the way down to this one as the root.
            paths = (names[hidden:] for hidden in range(len(names)))
            path = next((path for path in paths if os.path.isdir(os.path.join(top, *path))), names)
            folders += [os.path.join(top, *path[:depth]) for depth in range(len(path) + 1)]
    return min(filter(None, map(_quota, folders)), default=None)
