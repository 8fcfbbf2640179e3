"""How much memory the process may have: the machine's, or less under a cap or in a container."""

import math
import os
from contextlib import suppress
from functools import cache
from pathlib import Path


def allowed_bytes() -> float:
    if not hasattr(os, "sysconf"):
        return math.inf
    import resource

    machine = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    cap = resource.getrlimit(resource.RLIMIT_AS)[0]
    return min(machine, _quota(Path("/")), math.inf if cap == resource.RLIM_INFINITY else cap)


@cache
def _quota(root: Path) -> float:
    """Return the least limit of the process's control group and of those above it, on Linux."""
    try:
        memberships = (root / "proc/self/cgroup").read_text().splitlines()
    except OSError:
        return math.inf
    limits = [math.inf]
    for membership in memberships:
        _, controllers, name = membership.split(":", 2)
        if not controllers:
            mount, file = root / "sys/fs/cgroup", "memory.max"
        elif "memory" in controllers.split(","):  # The first version of control groups.
            mount, file = root / "sys/fs/cgroup/memory", "memory.limit_in_bytes"
        else:
            continue
        # A container may see its own group at the top, and nothing under the group's name.
        group = Path(name.lstrip("/"))
        for folder in (group, *group.parents):
            with suppress(OSError, ValueError):  # No limit is no file, or the word "max".
                limits.append(int((mount / folder / file).read_text()))
    return min(limits)
