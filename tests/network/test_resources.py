"""Memory and time, as the process is allowed them."""

import numpy as np
import pytest

import rna
from rna._base import deadlines, memory

MIB = 2**20
QUOTAS = {
    "own group": ("0::/job\n", {"job/memory.max": 200 * MIB}),
    "group above": ("0::/pod/job\n", {"pod/job/memory.max": "max", "pod/memory.max": 200 * MIB}),
    "container's top": ("0::/\n", {"memory.max": 200 * MIB}),
    "first version": (
        "5:cpu,cpuacct:/docker/a\n4:memory:/docker/a\n0::/\n",
        {"memory/memory.limit_in_bytes": 200 * MIB},
    ),
}


@pytest.mark.skipif(not hasattr(memory.os, "sysconf"), reason="needs the machine's memory")
@pytest.mark.parametrize(("groups", "files"), QUOTAS.values(), ids=QUOTAS)
def test_a_job_past_a_containers_quota_is_refused(groups, files, tmp_path, monkeypatch):
    texts = {f"sys/fs/cgroup/{name}": f"{value}\n" for name, value in files.items()}
    for name, text in (texts | {"proc/self/cgroup": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    quota = memory._quota(tmp_path)
    monkeypatch.setattr(memory, "_quota", lambda _: quota)
    net = rna.Network.from_matrix("R", [[1]], "x")
    with pytest.raises(rna.TooLargeError, match="needs 192 MiB.* spare 160 MiB"):
        net.trajectory([1], 24 * MIB)


def test_time_off_the_clock_is_given_back_to_outer_limits_too(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(deadlines.time, "monotonic", lambda: now[0])
    with deadlines.time_limited(1, "The job"):
        with deadlines.time_limited(None, "A part"), deadlines.off_the_clock():
            now[0] += 5
        assert deadlines.seconds_left() == 1


def test_an_array_is_no_count():
    with pytest.raises(rna.NetworkError, match="steps must be a whole number"):
        rna.Network.from_matrix("Z", [[1]], "x").run([1], np.array([1, 2]))
